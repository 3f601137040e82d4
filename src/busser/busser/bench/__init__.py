"""Seeded episodes, baselines, statistics and pictures."""
