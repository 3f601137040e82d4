"""Deciding which stack of glasses goes where."""
