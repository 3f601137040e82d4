"""Manipulation with a cheap depth camera, an imprecise arm and no calibration."""
