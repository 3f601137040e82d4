"""Liquid leaving a tilted cup, the scale that weighs it and the servo that tips it.

Each model is one compiled step over a record of settings and state. The classes here run one record;
training runs the same steps over arrays of them.
"""

from busser.sim.liquid.cups import Cup
from busser.sim.liquid.flow import LIQUIDS, Liquid, Pouring, Stream
from busser.sim.liquid.rig import Rig
from busser.sim.liquid.scale import ScaleModel, SimulatedScale
from busser.sim.liquid.servo import ServoModel

__all__ = [
    "LIQUIDS",
    "Cup",
    "Liquid",
    "Pouring",
    "Rig",
    "ScaleModel",
    "ServoModel",
    "SimulatedScale",
    "Stream",
]
