"""A scripted teacher that sees the simulator's truth. It labels training data and never runs a rig."""

import math

from busser.arrays import Floats, compiled
from busser.sim.liquid.cups import head_of, volume_under
from busser.sim.liquid.flow import outflow
from busser.sim.liquid.records import Record
from busser.skills.pour.tipper import MAX_SPEED

MOST_FLOW = 70.0  # mL/s
LEAST_FLOW = 1.0  # mL/s, as the target is reached
MOST_HEAD = 0.018  # m
TAPER = 0.6  # s; with a share of the scale's lag, the time constant of the flow's decline


@compiled
def _ml_per_rad(table: Floats, tilt: float, head: float) -> float:
    return max((volume_under(table, tilt - 0.04, head) - volume_under(table, tilt + 0.04, head)) / 0.08, 25.0)


@compiled
def owed_ml(flow: Record, servo: Record, table: Floats, target_ml: float) -> float:
    """What would be missing, once all has settled, if the cup were sent back now."""
    lean = servo.tilt + flow.tilt_error
    spare = max(flow.source - volume_under(table, lean, flow.held_head), 0.0)
    back = spare / _ml_per_rad(table, lean, flow.held_head)  # rad to where the flow ends
    turning = max(back / min(servo.top_speed, MAX_SPEED), math.sqrt(2 * back / servo.acceleration))
    stopping = servo.delay + servo.response + turning / 2
    return target_ml - flow.aimed - flow.film - flow.flow * stopping


@compiled
def teacher_speed(
    flow: Record,
    scale: Record,
    servo: Record,
    table: Floats,
    owed: float,
    blind_speed: float,
    top_speed: float,
) -> float:
    """Hold the head that gives a flow in proportion to what is owed, keeping to `blind_speed` until
    the scale shows some, so that a pupil can do the same."""
    lag = scale.delay + scale.smoothing + 0.5 / scale.rate
    taper = TAPER + 0.6 * lag + min(3 * flow.tail_share * flow.tail_seconds, 1.2)  # so the film runs low too
    wanted = min(LEAST_FLOW + max(owed, 0.0) / taper, MOST_FLOW)
    lean = servo.tilt + flow.tilt_error
    low, high = 0.0, MOST_HEAD
    for _ in range(10):
        middle = (low + high) / 2
        low, high = (middle, high) if outflow(flow, lean, middle) < wanted else (low, middle)
    head = flow.held_head + high + (flow.cling if flow.flow == 0 else 0.0)
    lacking = volume_under(table, lean, head) - flow.source
    response = 0.2 + 1.5 * (servo.delay + servo.response)
    speed = (lacking / response + flow.flow) / _ml_per_rad(table, lean, head)
    return min(max(speed, -1.0), blind_speed if scale.smoothed < 1.0 else top_speed)


@compiled
def tilt_for_flow(flow: Record, table: Floats, wanted: float) -> float:
    """The servo's angle at which `wanted` mL/s would leave the cup as it is now."""
    from_upright = 0.0
    while from_upright < 2.4:
        if outflow(flow, from_upright, head_of(table, from_upright, flow.source) - flow.held_head) > wanted:
            break
        from_upright += 0.002
    return from_upright - flow.tilt_error
