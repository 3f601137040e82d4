"""Simulated scenes, physics and sensors."""
