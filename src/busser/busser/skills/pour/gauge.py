"""A scale's readings made fit to steer by: tared, free of spikes, and watched for faults."""

import math
from collections import deque

import numpy as np

from busser.devices.scale import Scale, Weight
from busser.errors import Failure, SkillError

TARE_SECONDS = (0.35, 0.8)  # the least, and the most that noise can stretch it to
TARE_ERROR = 0.12  # g, the standard error that is good enough
FIRST_READINGS_WITHIN = 2.5  # s
SILENT_AFTER = 0.5  # s past when a reading was due
SETTLING_SECONDS = (1.0, 12.0)


class Gauge:
    def __init__(self, scale: Scale, now: float) -> None:
        self._scale = scale
        self._began = now
        self._untared: list[float] | None = None
        self._zero = math.nan
        self._last = Weight(now, 0.0)
        self._last_step = 0.0
        self._suspects: list[Weight] = []
        self._history: deque[tuple[float, float, int]] = deque(maxlen=600)  # a tick's time, sum and count
        self._level = 0.0  # g, smoothed
        self._peak = 0.0
        self.noise = 0.0  # g, of one reading
        self.period = 0.0  # s
        self.grams = 0.0
        self.readings = 0

    @property
    def tared(self) -> bool:
        return not math.isnan(self._zero)

    @property
    def resolution(self) -> float:
        """A change of `level`, in grams, that noise does not explain."""
        return 1.0 + 5 * self.noise * min(1.0, math.sqrt(self.period / 0.2))

    @property
    def level(self) -> float:
        """Grams, smoothed over about 0.1 s."""
        return self._level

    def is_late(self, now: float) -> bool:
        return now - self._last.stamp > 0.15 + 2 * self.period

    def update(self, now: float) -> None:
        """Take in what has arrived. Raises `SkillError` if the scale cannot be trusted any more."""
        weights = [weight for weight in self._scale.read() if math.isfinite(weight.grams)]
        if not self.tared:
            self._tare(weights, now)
            return
        sound = [weight.grams - self._zero for weight in weights if self._accept(weight)]
        self.readings = len(sound)
        if not sound:
            if now - self._last.stamp > SILENT_AFTER + self.period:
                raise SkillError(Failure.SCALE_SILENT, f"no reading for {now - self._last.stamp:.1f} s")
            return
        self.grams = sum(sound) / len(sound)
        elapsed = now - self._history[-1][0] if self._history else 0.0
        self._history.append((now, sum(sound), len(sound)))
        self._level += (self.grams - self._level) * -math.expm1(-elapsed / 0.1)
        self._peak = max(self._peak, self._level)
        # The jet's force leaves the reading when the flow stops, so a small fall is normal.
        if self._level < self._peak - min(0.3 * self._peak, 20.0) - 4 - self.resolution:
            fall, self.grams = self._peak - self.grams, self._peak
            raise SkillError(Failure.RECEIVER_MOVED, f"the weight fell by {fall:.0f} g")

    def settled(self, now: float, since: float) -> tuple[float, float] | None:
        """The weight and how far out it may be, once it has stopped changing after a pour ended `since`."""
        window = max(0.35, 2.5 * self.period, min((now - since) / 3, 2.0))  # slower drips show in longer ones
        if now - since < max(SETTLING_SECONDS[0], 2 * window):
            return None
        (before, _), (grams, count) = self._mean(now - window, window), self._mean(now, window)
        error = self.noise / math.sqrt(count)
        change = abs(grams - before)
        if change > 0.08 + 2.5 * error and now - since < SETTLING_SECONDS[1]:
            return None
        return grams, 2 * error + 2 * change

    def _mean(self, end: float, window: float) -> tuple[float, int]:
        ticks = [tick for tick in self._history if end - window < tick[0] <= end]
        count = sum(tick[2] for tick in ticks)
        return (sum(tick[1] for tick in ticks) / count, count) if count else (self.grams, 1)

    def _tare(self, weights: list[Weight], now: float) -> None:
        if self._untared is None:  # what was queued may date from before the receiver was set down
            self._untared, self._began = [], now
            return
        self._untared += [weight.grams for weight in weights]
        elapsed = now - self._began
        if len(self._untared) < 4:
            if elapsed > FIRST_READINGS_WITHIN:
                found = f"{len(self._untared)} readings in {elapsed:.1f} s"
                raise SkillError(Failure.SCALE_SILENT, f"{found}, too few to pour by")
            return
        if not weights or elapsed < TARE_SECONDS[0]:
            return
        grams = np.array(self._untared)
        distance = np.abs(grams - np.median(grams))
        sound = grams[distance <= 2.5 + 7 * np.median(distance)]
        noise = float(sound.std(ddof=1))
        # Spikes widen the spread, and four or five readings can hide two of them.
        if noise > 8.0 and elapsed > FIRST_READINGS_WITHIN:
            raise SkillError(Failure.RECEIVER_MOVED, f"the weight swings by {noise:.0f} g before the pour")
        if noise > 8.0 or (noise > TARE_ERROR * math.sqrt(len(sound)) and elapsed < TARE_SECONDS[1]):
            return
        self._zero, self.noise, self.period = float(sound.mean()), noise, elapsed / len(grams)
        self._last = Weight(weights[-1].stamp, self._zero)

    def _accept(self, weight: Weight) -> bool:
        """A jump that no stream explains is believed only once it has lasted three readings and 40 ms."""
        step = weight.grams - self._last.grams
        gate = 4 + 6 * self.noise + 2 * self._last_step + 50 * (weight.stamp - self._last.stamp)
        if abs(step) > gate:
            self._suspects.append(weight)
            if len(self._suspects) < 3 or weight.stamp - self._suspects[0].stamp < 0.04:
                return False
            step = weight.grams - self._suspects[-2].grams
        self._suspects.clear()
        self._last, self._last_step = weight, abs(step)
        return True
