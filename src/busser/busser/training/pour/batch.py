"""Many simulated rigs stepped together, through the same physics and goal streaming as a single one."""

import numpy as np

from busser.arrays import Floats, Ints, Mask, compiled
from busser.sim.liquid.flow import flows, step_flow
from busser.sim.liquid.records import records
from busser.sim.liquid.scale import MAX_READINGS, SCALE, step_scale
from busser.sim.liquid.servo import SERVO, step_servo
from busser.skills.pour.controller import TICK, Attempt
from busser.skills.pour.cylinder import gush_ml_per_rad
from busser.skills.pour.gauge import TARE_SECONDS
from busser.skills.pour.tipper import MAX_SPEED, next_goal
from busser.training.pour.conditions import Conditions, Rng, log_uniform
from busser.training.pour.teacher import LEAST_FLOW, owed_ml, teacher_speed, tilt_for_flow

_next_goal = compiled(next_goal)


@compiled
def _step(
    rigs: tuple[np.ndarray, np.ndarray, np.ndarray, Floats],
    active: Mask,
    speeds: Floats,
    ticks: int,
    rng: np.random.Generator,
) -> tuple[Floats, Ints]:
    """The sum and the number of each rig's readings."""
    flow, scale, servo, tables = rigs
    totals, counts = np.zeros(len(flow)), np.zeros(len(flow), np.int64)
    readings = np.empty(MAX_READINGS)
    for rig in np.flatnonzero(active):
        motor = servo[rig]
        for _ in range(ticks):
            motor.goal, motor.limit = _next_goal(motor.goal, motor.angle, speeds[rig], TICK)
            step_servo(motor, TICK)
            step_flow(flow[rig], tables[rig], TICK, motor.tilt, True)
            count = step_scale(scale[rig], TICK, flow[rig].force, rng, readings)
            totals[rig] += readings[:count].sum()
            counts[rig] += count
    return totals, counts


@compiled
def _teach(
    rigs: tuple[np.ndarray, np.ndarray, np.ndarray, Floats],
    active: Mask,
    targets: Floats,
    blind: Floats,
    seeing: Floats,
) -> Floats:
    flow, scale, servo, tables = rigs
    labels = np.zeros((len(flow), 2))
    for rig in np.flatnonzero(active):
        owed = owed_ml(flow[rig], servo[rig], tables[rig], targets[rig])
        labels[rig, 0] = teacher_speed(
            flow[rig], scale[rig], servo[rig], tables[rig], owed, blind[rig], seeing[rig]
        )
        labels[rig, 1] = owed
    return labels


class Batch:
    """Each rig makes one attempt. `angle`, `poured_ml` and `is_fresh` are all that a controller may see."""

    def __init__(self, conditions: Conditions, rng: Rng, top_up_share: float = 0.0) -> None:
        count = len(conditions.cups)
        flow = flows(conditions.cups, conditions.liquid, conditions.stream, conditions.start_ml)
        scale, servo = records(SCALE, count, conditions.scale), records(SERVO, count, conditions.servo)
        tables = np.array([cup.table for cup in conditions.cups])
        self._rigs, self._rng = (flow, scale, servo, tables), rng
        scale["due"] = rng.random(count) / scale["rate"]

        start, height, diameter = conditions.told
        is_top_up = rng.random(count) < top_up_share
        shortfall = np.minimum(log_uniform(rng, 0.8, 12.0, count), conditions.target_ml)
        target = np.where(is_top_up, shortfall, conditions.target_ml)
        last_tilt = np.zeros(count)
        for rig in np.flatnonzero(is_top_up):
            last_flow = LEAST_FLOW * rng.uniform(0.5, 2.0) + target[rig] * rng.uniform(0.0, 1.3)
            last_tilt[rig] = max(tilt_for_flow(flow[rig], tables[rig], last_flow), 0.01)

        tare_readings = np.maximum(scale["rate"] * TARE_SECONDS[1], 4.0)
        noise = scale["noise"] * np.sqrt(rng.chisquare(tare_readings - 1) / (tare_readings - 1))
        noise = np.where(noise < scale["resolution"] / 4, 0.0, np.hypot(noise, scale["resolution"] / 3.5))
        # The tare's own error is left out: it is a fixed offset that no controller can see or undo.
        period = rng.uniform(0.8, 1.2, count) / scale["rate"]
        density = flow["density"].copy()
        self.attempt = Attempt(target, start, height, diameter, density, last_tilt, noise / density, period)
        self._dropouts = np.maximum(rng.uniform(-0.1, 0.08, count), 0.0)
        self.active = np.ones(count, bool)
        self.angle, self.poured_ml, self.is_fresh = np.zeros(count), np.zeros(count), np.ones(count, bool)

    def step(self, speeds: Floats, ticks: int) -> None:
        totals, counts = _step(self._rigs, self.active, speeds, ticks, self._rng)
        self.is_fresh = (counts > 0) & (self._rng.random(len(counts)) >= self._dropouts)
        means = totals / np.maximum(counts, 1) / self.attempt.density
        self.poured_ml = np.where(self.is_fresh, means, self.poured_ml)
        self.angle = self._rigs[2]["angle"].copy()

    def teach(self, last_tilt: Floats) -> Floats:
        """The teacher's speed in rad/s and the true mL owed, (rigs, 2).

        Its speed limits use only what a pupil sees: slow enough that the flow shows before too much has left.
        """
        job = self.attempt
        owed = np.maximum(job.target_ml - self.poured_ml, 0.0)
        slope = gush_ml_per_rad(job.start_ml - self.poured_ml, job.height, job.diameter, self.angle)
        unseen_seconds = 0.7 + 4 * np.minimum(job.period, 0.15)
        search = 0.015 + np.minimum(owed / 120, 1.0) ** 0.25 * owed / (unseen_seconds * slope)
        first = np.minimum(search, 0.9) + 6 * np.maximum(job.dry_tilt - self.angle, 0.0)
        again = search + 3.5 * np.maximum(last_tilt - 0.015 - self.angle, 0.0)
        blind = np.minimum(np.where(last_tilt > 0, again, first), MAX_SPEED)
        return _teach(self._rigs, self.active, job.target_ml, blind, np.where(last_tilt > 0, blind, 0.9))
