"""Pouring a set amount from a cup on one joint into a glass on a scale."""
