import math

import numpy as np
import pytest

from busser.devices.scale import Weight
from busser.devices.servo import ServoState
from busser.sim.liquid import LIQUIDS, Cup, Pouring, Rig, ScaleModel, ServoModel


class OtherRig:
    """A rig that shares no code or law with the simulator.

    A box-shaped cup sheds its excess by a power law, nothing models the jet, the scale is a moving
    average whose lines arrive late and in bursts, the servo slews at its speed limit, and sleeps overrun.
    """

    def __init__(self, seed, start_ml=300.0):
        self.rng = rng = np.random.default_rng(seed)
        self.height, self.width = rng.uniform(105, 135), rng.uniform(62, 72)
        self.drain_seconds, self.power = rng.uniform(0.08, 0.6), rng.choice([1.0, 1.5])
        self.fall = rng.uniform(0.05, 0.25)
        self.rate, self.window, self.noise = [(10, 0.6, 0.15), (40, 0.2, 0.5), (1000, 0.01, 2.0)][seed % 3]
        self.time = self.angle = self.goal = self.speed = self.next_reading = 0.0
        self.start_ml, self.received_ml = start_ml, 0.0
        self.times, self.amounts, self.orders = [0.0], [0.0], []

    def told(self):
        """Start, height and diameter, each up to 12% out."""
        truth = np.array([self.start_ml, self.height, self.width * 2 / math.sqrt(math.pi)])
        return (truth * self.rng.uniform(0.88, 1.12, 3)).tolist()

    def kept_ml(self):
        slope = math.tan(min(max(self.angle, 1e-6), 1.57))
        if slope * self.width < self.height:
            return self.width**2 * (self.height - slope * self.width / 2) / 1e3
        return self.width * self.height**2 / slope / 2e3

    def now(self):
        return self.time

    def sleep(self, seconds):
        seconds += self.rng.exponential(0.001) + (0.04 if self.rng.random() < 0.01 else 0.0)
        for _ in range(4):
            dt = seconds / 4
            self.time += dt
            while self.orders and self.orders[0][0] <= self.time:
                _, self.goal, self.speed = self.orders.pop(0)
            self.angle += min(max(self.goal - self.angle, -self.speed * dt), self.speed * dt)
            excess = max(self.start_ml - self.received_ml - self.kept_ml(), 0.0)
            self.received_ml += min(20 * (excess / 20) ** self.power * dt / self.drain_seconds, excess)
            self.times.append(self.time)
            self.amounts.append(self.received_ml)

    def state(self):
        return ServoState(self.time, round(self.angle / 0.0015) * 0.0015)

    def move_to(self, angle, speed):
        self.orders.append((self.time + 0.016, angle, speed))

    def read(self):
        if self.rng.random() < 0.2:
            return []
        taken = np.arange(self.next_reading, self.time - 0.016, 1 / self.rate)
        self.next_reading += len(taken) / self.rate
        averaged = taken[:, None] - self.fall - np.linspace(0, self.window, 8)
        grams = np.interp(averaged, self.times[-400:], self.amounts[-400:]).mean(axis=1)
        grams += 95.0 + self.rng.normal(0, self.noise, len(taken))
        return [Weight(self.time, value) for value in grams.round(1).tolist()]


@pytest.fixture(scope="session")
def other_rig():
    return OtherRig


@pytest.fixture(scope="session")
def mug_rig():
    """Makes the simulated rig with a 100 × 70 mm cylinder."""
    cup = Cup.cylinder(0.1, 0.07)

    def make(start_ml=280.0, liquid="water", seed=0, **scale):
        return Rig(Pouring(cup, LIQUIDS[liquid], start_ml), ScaleModel(**scale), ServoModel(), seed)

    return make
