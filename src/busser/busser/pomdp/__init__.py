"""Discrete POMDPs: models, files, the solver and belief filters."""
