"""Whatever weighs the receiving glass: a scale on a serial port, or an ATI Net F/T."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from busser.devices.clock import Clock
from busser.devices.scale import Scale
from busser.devices.scales.netft import NetFt, Wrench, open_netft
from busser.devices.scales.serial_scale import open_serial_scale
from busser.devices.scales.settings import ScaleSettings

__all__ = ["NetFt", "ScaleSettings", "Wrench", "open_scale"]


@contextmanager
def open_scale(address: str, clock: Clock, **settings: Any) -> Iterator[Scale]:
    """Wait for the first readings from a serial port or `udp://HOST`; the latter gives a `NetFt`.

    The keywords are the fields of `ScaleSettings`. Raises `InputError` for an address that cannot be
    opened, and `SkillError` for a scale that gives no weight.
    """
    checked = ScaleSettings(address=address, **settings)
    with (open_netft if address.startswith("udp://") else open_serial_scale)(checked, clock) as scale:
        yield scale
