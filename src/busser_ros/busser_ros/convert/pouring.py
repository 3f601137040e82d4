"""Pours, and weights as forces."""

from busser_interfaces import msg
from busser_interfaces.action import Pour
from geometry_msgs.msg import Vector3, Wrench
from std_msgs.msg import Header

from busser.arrays import Floats
from busser.devices.scales.lines import GRAMS_PER_NEWTON
from busser.errors import InputError
from busser.skills.pour.request import PourProgress, density_of
from busser_ros.convert.basics import to_xyz


def amount_of(goal: Pour.Goal) -> tuple[float, float]:
    """Millilitres and g/mL. `PourRequest` checks their ranges."""
    if bool(goal.millilitres) == bool(goal.grams):
        raise InputError("give either millilitres or grams")
    if goal.liquid and goal.density:
        raise InputError("give the liquid or the density, not both")
    density = goal.density or density_of(goal.liquid or "water")
    return goal.millilitres or goal.grams / density, density


def to_pour_progress(progress: PourProgress, header: Header) -> msg.PourProgress:
    return msg.PourProgress(
        header=header,
        poured_ml=float(progress.poured_ml),
        target_ml=float(progress.target_ml),
        tilt=float(progress.angle),
    )


def to_load(grams: float, axis: str) -> list[float]:
    """The force and torque, (6,), of a weight that pushes along `axis`, such as -z."""
    load = [0.0] * 6
    load["xyz".index(axis[-1])] = grams / _grams_per_newton(axis)
    return load


def to_wrench(load: Floats) -> Wrench:
    return Wrench(force=to_xyz(load[:3], Vector3), torque=to_xyz(load[3:], Vector3))


def to_grams(wrench: Wrench, axis: str) -> float:
    return getattr(wrench.force, axis[-1]) * _grams_per_newton(axis)


def _grams_per_newton(axis: str) -> float:
    return -GRAMS_PER_NEWTON if axis.startswith("-") else GRAMS_PER_NEWTON
