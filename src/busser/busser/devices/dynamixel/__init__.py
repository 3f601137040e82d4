"""Dynamixel servos: a guarded bus, and the one servo that tips a cup."""

from busser.devices.dynamixel.pouring import ServoSettings, open_servo

__all__ = ["ServoSettings", "open_servo"]
