"""Fitting the simulator to a rig's recorded pours, so that fine-tuning can practise on a likeness of it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares

from busser.arrays import Floats, compiled
from busser.sim.liquid import Cup, Liquid, ScaleModel, Stream
from busser.sim.liquid.flow import flows, step_flow
from busser.sim.liquid.records import records
from busser.sim.liquid.scale import SCALE, step_scale
from busser.skills.pour.controller import TICK
from busser.skills.pour.recording import Recording
from busser.training.pour.conditions import Conditions, Rng

RIG_SHARE = 0.7  # of the practice; the rest stays wide, so that other rigs are not forgotten

# A prior's middle and spread. The fit works in spreads from the middle.
_MIDDLE, _SPREAD = np.array(
    [
        (0.0, 0.15),  # log of the cup's width over the described one
        (0.0, 0.15),  # rad of tilt error, which also absorbs a wrong start
        (np.log(0.9), 0.9),  # log discharge
        (1.7, 0.3),  # exponent
        (np.log(0.08), 0.8),  # log of the scale's delay
        (np.log(0.08), 0.8),  # log of its smoothing
        (np.log(3.0), 2.5),  # log viscosity
        (np.log(0.02), 0.9),  # log tail share
        (np.log(0.8), 0.7),  # log tail seconds
    ]
).T


@dataclass(frozen=True)
class Likeness:
    liquid: Liquid
    stream: Stream
    scale: ScaleModel
    misfit: float  # g, RMS


@compiled
def _replay(
    flow: np.ndarray, scale: np.ndarray, table: Floats, angles: Floats, rng: np.random.Generator
) -> Floats:
    grams, readings = np.empty(len(angles)), np.empty(8)
    for tick, angle in enumerate(angles):
        step_flow(flow[0], table, TICK, angle, True)
        step_scale(scale[0], TICK, flow[0].force, rng, readings)
        grams[tick] = scale[0].smoothed
    return grams


def _sensor(grams: Floats) -> tuple[float, float]:
    """The rate in Hz, up to the loop's, and the noise in g of one tick's reading."""
    changes = np.flatnonzero(np.diff(grams)) + 1
    gap = max(float(np.percentile(np.diff(changes), 40)), 1.0)
    dry = grams[changes[changes < np.argmax(grams > min(8.0, grams.max() / 2))]]
    noise = 1.05 * float(np.median(np.abs(np.diff(dry)))) if len(dry) > 5 else 0.0
    return 1 / (gap * TICK), max(noise, 0.03)


def fit(recording: Recording) -> Likeness:
    """Replay the recorded angles through the simulator, and match its readings to the recorded ones."""
    request = recording.request
    angles, grams = recording.at_ticks()
    rate, noise = _sensor(grams)
    rng = np.random.default_rng(0)

    def models(x: Floats) -> tuple[Cup, Liquid, Stream, ScaleModel]:
        values = _MIDDLE + _SPREAD * x
        width, _, discharge, _, delay, smoothing, viscosity, share, seconds = np.exp(values).tolist()
        return (
            Cup.cylinder(request.cup_height_mm / 1e3, width * request.cup_diameter_mm / 1e3),
            Liquid(request.density, viscosity, share, seconds),
            Stream(cling=0.0, discharge=discharge, exponent=values[3], tilt_error=values[1]),
            ScaleModel(rate, delay, smoothing, noise),
        )

    def residuals(x: Floats) -> Floats:
        cup, liquid, stream, scale = models(x)
        flow = flows([cup], liquid, stream, min(request.start_ml, cup.capacity_ml))
        held = replace(scale, delay=scale.delay + max(0.5 / rate - TICK / 2, 0.0))  # between readings
        return np.append((_replay(flow, records(SCALE, 1, held), cup.table, angles, rng) - grams) / 5, x)

    starts = [np.eye(len(_MIDDLE))[1] * tilt for tilt in (-1.0, 0.5, 2.0)]
    best = min(
        (least_squares(residuals, x, bounds=(-3, 3), max_nfev=40) for x in starts), key=lambda f: f.cost
    )
    return Likeness(*models(best.x)[1:], misfit=5 * float(np.sqrt(np.mean(best.fun[: len(grams)] ** 2))))


def towards(likenesses: list[Likeness], conditions: Conditions, rng: Rng) -> Conditions:
    """Most pours get the liquid, flow law and scale of some likeness, give or take a fifth."""
    count = len(conditions.cups)
    chosen, picks = rng.random(count) < RIG_SHARE, rng.integers(len(likenesses), size=count)
    parts = {}
    for part, names in (
        ("liquid", ("density", "viscosity", "tail_share", "tail_seconds")),
        ("stream", ("discharge", "exponent", "drop", "jet")),
        ("scale", ("rate", "delay", "smoothing", "noise")),
    ):
        drawn, values = getattr(conditions, part), {}
        for name in names:
            fitted = np.array([getattr(getattr(likeness, part), name) for likeness in likenesses])[picks]
            jitter = rng.lognormal(0, 0.02 if name in ("density", "rate", "exponent") else 0.2, count)
            values[name] = np.where(chosen, fitted * jitter, getattr(drawn, name))
        parts[part] = replace(drawn, **values)
    return replace(conditions, **parts)
