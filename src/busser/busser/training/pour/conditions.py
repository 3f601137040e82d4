"""The random rigs and jobs that the networks train on. Every field holds an array, one value a pour."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from busser.arrays import Floats
from busser.sim.liquid import Cup, Liquid, ScaleModel, ServoModel, Stream
from busser.sim.liquid.cups import TRAINING_CUPS

Rng = np.random.Generator


@dataclass(frozen=True)
class Conditions:
    cups: list[Cup]
    liquid: Liquid
    stream: Stream
    scale: ScaleModel
    servo: ServoModel
    start_ml: Floats
    target_ml: Floats
    told: Floats  # (3, pours): the start, height and diameter as described, in mL and mm


def log_uniform(rng: Rng, low: Any, high: Any, count: int) -> Any:
    return np.exp(rng.uniform(np.log(low), np.log(high), count))


def cup_pool(rng: Rng, count: int) -> list[Cup]:
    """Cylinders, tapered cups and bottles. About one in seven is a named training cup."""
    cups = list(TRAINING_CUPS.values()) * (count // 20)
    while len(cups) < count:
        width = float(np.clip(rng.lognormal(np.log(0.072), 0.25), 0.035, 0.14))
        kind = rng.random()
        if kind < 0.35:
            cups.append(Cup.cylinder(width * rng.uniform(0.8, 2.8), width))
        elif kind < 0.75:
            flare = rng.uniform(-0.12, 0.28)
            cups.append(Cup.tapered(width * rng.uniform(0.8, 2.3), width * (1 - flare), width * (1 + flare)))
        else:
            neck = max(width * rng.uniform(0.28, 0.8), 0.018)
            cups.append(Cup.bottle(width * rng.uniform(1.5, 3.6), width, neck, rng.uniform(0.5, 0.85)))
    return cups


def draw(rng: Rng, pool: list[Cup], count: int) -> Conditions:
    cups = [pool[index] for index in rng.integers(len(pool), size=count)]
    start = np.array([cup.capacity_ml for cup in cups]) * rng.uniform(0.25, 0.97, count)
    most = np.minimum(start * rng.choice([0.85, 1.0], count, p=[0.85, 0.15]), 450.0)
    small = rng.random(count) < 0.15
    target = np.where(small, log_uniform(rng, 2.0, most, count), most * rng.uniform(0.12, 1.0, count))
    # A tapered cup is as often measured at the rim as halfway up.
    widths = [max(cup.widths) if rng.random() < 0.4 else cup.diameter for cup in cups]
    truth = np.array([start, [1e3 * cup.height for cup in cups], 1e3 * np.array(widths)])
    told = truth * (1 + rng.uniform(0, 0.2, count) * rng.uniform(-1, 1, truth.shape))
    parts = _liquids(rng, count), _streams(rng, count), _scales(rng, count), _servos(rng, count)
    return Conditions(cups, *parts, start, target, told)


def _liquids(rng: Rng, count: int) -> Liquid:
    """Thin liquids, oils and syrups. Density hints at the kind, and misleads now and then."""
    kind = rng.choice(3, count, p=[0.68, 0.18, 0.14])
    looks = np.where(rng.random(count) < 0.1, rng.integers(3, size=count), kind)
    density: Any = rng.uniform(np.array([0.98, 0.8, 1.15])[looks], np.array([1.06, 0.96, 1.45])[looks])

    def by_kind(low: list[float], high: list[float]) -> Any:
        return log_uniform(rng, np.array(low)[kind], np.array(high)[kind], count)

    return Liquid(
        density,
        viscosity=by_kind([0.7, 15, 300], [4, 200, 5000]),
        tail_share=by_kind([0.002, 0.035, 0.07], [0.04, 0.16, 0.26]),
        tail_seconds=by_kind([0.1, 0.7, 1.5], [0.8, 2.4, 5.0]),
    )


def _streams(rng: Rng, count: int) -> Stream:
    """Half are weirs as the textbooks have them; the others run from sluggish to all but instant."""
    odd = rng.random(count) < 0.5
    values: Any = {
        "held_head": rng.uniform(0.0, 0.007, count),
        "cling": np.maximum(rng.uniform(-0.001, 0.002, count), 0.0),
        "discharge": np.where(odd, log_uniform(rng, 0.25, 9.0, count), rng.uniform(0.4, 0.9, count)),
        "exponent": np.where(odd, rng.uniform(1.0, 2.4, count), rng.uniform(1.5, 2.1, count)),
        "drop": rng.uniform(0.05, 0.35, count),
        "jet": np.clip(rng.normal(1.0, 0.3, count), 0.0, 1.8) * (rng.random(count) < 0.8),
        "slosh": np.maximum(rng.uniform(-0.1, 0.6, count), 0.0),
        "tilt_error": rng.uniform(-0.07, 0.07, count),
    }
    return Stream(**values)


def _scales(rng: Rng, count: int) -> ScaleModel:
    rate = np.where(rng.random(count) < 0.3, rng.uniform(5, 13, count), log_uniform(rng, 10, 1200, count))
    lag = rng.uniform(0.01, 0.48, count) * np.where((rate > 40) & (rng.random(count) < 0.65), 0.3, 1.0)
    delayed = rng.random(count)
    loudest = np.where(rng.random(count) < 0.15, 2.5, np.minimum(0.2 * np.sqrt(rate), 3.0))
    values: Any = {
        "rate": rate,
        "delay": lag * delayed,
        "smoothing": lag * (1 - delayed),
        "noise": loudest * log_uniform(rng, 0.05, 1.0, count),
        "splash": log_uniform(rng, 0.002, 0.05, count),
        "resolution": rng.choice([0.01, 0.1, 0.5, 1.0, 2.0], count, p=[0.35, 0.38, 0.1, 0.12, 0.05]),
        "drift": rng.normal(0, 0.005, count),
        "spikes": np.where(rng.random(count) < 0.15, 0.3, 0.0),
        "spike_size": 4 + 50 / rate,  # the gauge lets none larger through
    }
    return ScaleModel(**values)


def _servos(rng: Rng, count: int) -> ServoModel:
    values: Any = {
        "delay": log_uniform(rng, 0.004, 0.12, count),
        "response": log_uniform(rng, 0.015, 0.1, count),
        "top_speed": log_uniform(rng, 0.9, 7.0, count),
        "acceleration": log_uniform(rng, 4.0, 100.0, count),
        "angle_step": rng.choice([2e-4, np.pi / 2048, 0.005], count, p=[0.2, 0.72, 0.08]),
        "backlash": np.maximum(rng.uniform(-0.005, 0.02, count), 0.0),
    }
    return ServoModel(**values)
