"""The settings of every kind of scale."""

from typing import Literal

from busser.config import parameter
from busser.files import Strict


class ScaleSettings(Strict):
    """What weighs the receiving glass. The fields are `open_scale`'s."""

    address: str = parameter(..., "A serial port, or udp://HOST[:PORT] for an ATI Net F/T", min_length=1)
    timeout: float = parameter(8.0, "How long to wait for the first readings", "s", ge=0.1, le=60.0)
    kind: Literal["auto", "plain", "openscale", "mt-sics"] = parameter("auto", "Serial: the lines' format")
    baud: int = parameter(0, "Serial: 0 finds it by listening", "bit/s", ge=0, le=4_000_000)
    framing: Literal["auto", "8N1", "7E1", "7O1"] = parameter("auto", "Serial: data bits, parity, stop bits")
    unit: Literal["g", "kg", "lb", "oz", "N"] = parameter("g", "Serial: the unit of a line that names none")
    axis: Literal["x", "y", "z", "-x", "-y", "-z"] = parameter("-z", "Net F/T: the way that a load pushes")
    counts_per_force: float = parameter(1e6, "Net F/T: its force scale", "1/N", ge=1.0, le=1e9)
    counts_per_torque: float = parameter(1e6, "Net F/T: its torque scale", "1/(N·m)", ge=1.0, le=1e9)
