"""The liquid's way from the cup over the lip, through the air and onto the scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from busser.arrays import Floats, compiled
from busser.errors import InputError
from busser.sim.liquid.cups import Cup, head_of, volume_under
from busser.sim.liquid.records import Record, advance, record_type, records
from busser.skills.pour.request import DENSITIES

GRAVITY = 9.81
_REFERENCE_HEAD = 0.005  # m, where every `exponent` gives the same flow
_RECEIVER_AREA = 40e-4  # m²


@dataclass(frozen=True)
class Liquid:
    density: float  # g/mL
    viscosity: float  # cP
    tail_share: float  # of the flow, which lingers as a film and drips later
    tail_seconds: float  # the film's time constant


LIQUIDS = {
    "water": Liquid(DENSITIES["water"], 1.0, 0.01, 0.3),
    "oil": Liquid(DENSITIES["oil"], 65.0, 0.09, 1.4),
    "syrup": Liquid(DENSITIES["syrup"], 2000.0, 0.15, 3.0),
}


@dataclass(frozen=True)
class Stream:
    """What shapes the stream besides the cup and the liquid."""

    held_head: float = 0.004  # m that surface tension keeps above the lip
    cling: float = 0.0005  # m more before a dry lip gives way
    discharge: float = 0.62  # the weir's coefficient
    exponent: float = 2.0  # of the head: 2 for a round lip, 1.5 for a straight one
    drop: float = 0.15  # m from the lip to the receiver's floor
    jet: float = 1.0  # share of the stream's momentum that the scale feels
    slosh: float = 0.2  # share of a sudden turn that the surface follows
    tilt_error: float = 0.0  # rad by which the cup is mounted askew


FLOW = record_type(
    (Liquid, Stream),
    "lip slosh_rate source film aimed received spilled force flow tilt surface surface_momentum",
)


def flows(cups: Sequence[Cup], liquid: Liquid, stream: Stream, start_ml: Any) -> np.ndarray:
    """A record for each cup, upright and at rest."""
    array = records(FLOW, len(cups), liquid, stream)
    array["source"] = start_ml
    array["lip"] = [cup.widths[-1] for cup in cups]
    # The first mode of a deep cylinder: ω² = 1.84 g / R.
    array["slosh_rate"] = [math.sqrt(3.68 * GRAVITY / max(cup.widths)) for cup in cups]
    return array


@compiled
def outflow(it: Record, tilt: float, head: float) -> float:
    """mL/s for `head` m above the held head: a weir, in series with a laminar film."""
    if head <= 0:
        return 0.0
    weir = it.discharge * math.pi / 4 * math.sqrt(2 * GRAVITY * it.lip / max(math.sin(tilt), 0.3))
    weir *= _REFERENCE_HEAD**2 * (head / _REFERENCE_HEAD) ** it.exponent
    wetted = head + it.held_head / 2
    width = min(2 * math.sqrt(it.lip * wetted), it.lip)
    film = GRAVITY * width * head * wetted**2 * 0.3 / (3e-6 * it.viscosity / it.density)  # at a slope of 0.3
    return 1e6 * weir * film / (weir + film)


@compiled
def step_flow(it: Record, table: Floats, dt: float, tilt: float, caught: bool) -> None:
    """Let `dt` pass, at most 1/60 s, while the cup turns to `tilt`."""
    damping = min(0.03 * (it.viscosity / it.density) ** 0.4, 0.7)
    it.surface += dt * it.surface_momentum - it.slosh * (tilt - it.tilt)
    it.surface_momentum -= dt * it.slosh_rate**2 * it.surface
    it.surface_momentum /= 1 + 2 * damping * it.slosh_rate * dt
    lean = (tilt + it.tilt) / 2 + it.tilt_error + it.surface
    it.tilt = tilt

    head = head_of(table, lean, it.source - it.flow * dt / 2) - it.held_head  # at the middle of the step
    left = 0.0
    if head > (0.0 if it.flow > 0.05 else it.cling):
        spare = max(it.source - volume_under(table, lean, it.held_head), 0.0)
        left = min(outflow(it, lean, head) * dt, spare)
    it.flow = left / dt
    it.source -= left

    dripped = it.film * dt / (it.tail_seconds + dt)
    it.film += it.tail_share * left - dripped
    falling = (1 - it.tail_share) * left + dripped
    if caught:
        it.aimed += falling
    else:
        it.spilled += falling

    fall_seconds = math.sqrt(2 * max(it.drop - it.received * 1e-6 / _RECEIVER_AREA, 0.02) / GRAVITY)
    landed = advance(it, dt, it.aimed, fall_seconds) - it.received
    it.received += landed
    # The jet presses with ρQv = ρQgτ: in steady flow, just the weight of what is in the air.
    it.force = it.density * (it.received + it.jet * landed / dt * fall_seconds)


@compiled
def _run(array: np.ndarray, table: Floats, dt: float, steps: int, tilt: float, caught: bool) -> None:
    before = array[0].tilt
    for step in range(1, steps + 1):
        step_flow(array[0], table, dt / steps, before + (tilt - before) * step / steps, caught)


class Pouring:
    """One cup of liquid, tilted from outside, above one receiver. It starts upright."""

    def __init__(
        self,
        cup: Cup,
        liquid: Liquid,
        start_ml: float,
        stream: Stream = Stream(),
        time_step: float = 1 / 120,
    ) -> None:
        if not 0 <= start_ml <= cup.capacity_ml:
            raise InputError(f"{start_ml:g} mL does not fit in a cup of {cup.capacity_ml:.0f} mL")
        self._array = flows([cup], liquid, stream, start_ml)
        self._it = self._array[0]
        self._table = cup.table
        self._time_step = time_step
        _run(self._array, self._table, 0.0, 0, 0.0, True)  # compiles now, and not in a real-time loop

    def step(self, dt: float, tilt: float, caught: bool = True) -> None:
        """Let `dt` s pass while the cup turns to `tilt` rad. What leaves is spilled unless it is `caught`."""
        if dt > 0:
            steps = math.ceil(dt / self._time_step * 0.999)
            _run(self._array, self._table, float(dt), steps, float(tilt), bool(caught))

    @property
    def force_grams(self) -> float:
        """The true load that the liquid puts on the scale now, with the jet's force."""
        return float(self._it["force"])

    @property
    def source_ml(self) -> float:
        return float(self._it["source"])

    @property
    def flow_ml_s(self) -> float:
        return float(self._it["flow"])

    @property
    def film_ml(self) -> float:
        return float(self._it["film"])

    @property
    def airborne_ml(self) -> float:
        return float(self._it["aimed"] - self._it["received"])

    @property
    def received_ml(self) -> float:
        return float(self._it["received"])

    @property
    def spilled_ml(self) -> float:
        return float(self._it["spilled"])

    @property
    def settled_ml(self) -> float:
        """What the receiver will hold when the last drip has landed in it."""
        return self.received_ml + self.airborne_ml + self.film_ml
