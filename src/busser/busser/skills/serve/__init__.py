"""Pouring with the arm: fetch the cup, pour on the wrist, put the cup back."""
