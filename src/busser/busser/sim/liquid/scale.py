"""A scale: delay, low-pass, sampling, noise that grows with the flow, drift, spikes and rounding."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from busser.arrays import Floats, compiled
from busser.devices.clock import Clock
from busser.devices.scale import Weight
from busser.sim.liquid.records import Record, advance, record_type, records

MAX_READINGS = 512  # of one step; as in a device's buffer, older ones are lost


@dataclass(frozen=True)
class ScaleModel:
    rate: float = 80.0  # Hz
    delay: float = 0.03  # s
    smoothing: float = 0.05  # s, the low-pass's time constant
    noise: float = 0.3  # g
    splash: float = 0.01  # g of noise for each g/s of flow
    resolution: float = 0.1  # g
    drift: float = 0.0  # g/s
    spikes: float = 0.0  # lone wild readings a second
    spike_size: float = 400.0  # g, at most


SCALE = record_type((ScaleModel,), "smoothed due")


@compiled
def step_scale(it: Record, dt: float, load: float, rng: np.random.Generator, readings: Floats) -> int:
    """Let `dt` pass while the load goes to `load` g. Fills `readings`, oldest first, and counts them."""
    before = it.smoothed
    it.smoothed += (advance(it, dt, load, it.delay) - before) * dt / (it.smoothing + dt)
    slope = (it.smoothed - before) / dt
    noise = math.hypot(it.noise, it.splash * min(abs(slope), 100.0))
    it.due = max(it.due, it.time - (len(readings) - 2) / it.rate)
    count = 0
    while it.due <= it.time:
        grams = it.smoothed - slope * (it.time - it.due) + it.drift * it.due + noise * rng.standard_normal()
        if it.spikes > 0 and rng.random() < it.spikes / it.rate:
            grams += it.spike_size * (2 * rng.random() - 1)
        readings[count] = it.resolution * np.rint(grams / it.resolution)
        count += 1
        it.due += 1 / it.rate
    return count


class SimulatedScale:
    """A `Scale` under `load()` grams, which it looks at whenever it is read: so read it often."""

    def __init__(self, model: ScaleModel, clock: Clock, load: Callable[[], float], seed: int = 0) -> None:
        self._clock, self._load = clock, load
        self._rng = np.random.default_rng(seed)
        self._readings = np.empty(MAX_READINGS)
        self._it = records(SCALE, 1, model)[0]
        self._it["line"] = self._it["fed"] = self._it["smoothed"] = load()
        self._it["due"] = self._rng.random() / model.rate
        step_scale(self._it, 1e-6, float(load()), self._rng, self._readings)  # compiles now
        self._read_at = clock.now()

    def read(self) -> list[Weight]:
        now = self._clock.now()
        if now <= self._read_at:
            return []
        count = step_scale(self._it, now - self._read_at, float(self._load()), self._rng, self._readings)
        self._read_at = now
        return [Weight(now, grams) for grams in self._readings[:count].tolist()]
