"""The simulator against closed forms, and against the UPenn (Kennedy et al.) and RoboCAP pours."""

import csv
import math

import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.signal import filtfilt

from busser.sim.liquid import (
    LIQUIDS,
    Cup,
    Liquid,
    Pouring,
    Rig,
    ScaleModel,
    ServoModel,
    SimulatedScale,
    Stream,
)
from busser.skills.pour.cylinder import spill_tilt
from busser.training.pour.conditions import cup_pool, draw

CYLINDER = Cup.cylinder(0.1, 0.07)
RETAINED_ML = {0: 384.8, 30: 307.1, 45: 250.1, 55: 192.4, 70: 86.1, 80: 31.2}
WATER = LIQUIDS["water"]


@pytest.mark.parametrize("seed", range(6))
def test_no_liquid_is_made_or_lost(seed):
    rng = np.random.default_rng(seed)
    cup = cup_pool(rng, 1)[0]
    start = 0.9 * cup.capacity_ml
    pouring = Pouring(cup, list(LIQUIDS.values())[seed % 3], start)
    for tilt in np.abs(np.cumsum(rng.normal(0.01, 0.03, 300))):
        pouring.step(rng.uniform(0.001, 0.05), tilt, caught=rng.random() < 0.8)
        parts = [
            getattr(pouring, f"{part}_ml") for part in ("source", "airborne", "film", "received", "spilled")
        ]
        assert sum(parts) == pytest.approx(start)
        assert min(parts) > -1e-9
    assert min(pouring.received_ml, pouring.spilled_ml) > 1


def test_slow_tilting_leaves_what_a_cylinder_retains():
    pouring = Pouring(
        CYLINDER, Liquid(1, 1e-6, 0, 1), CYLINDER.capacity_ml, Stream(held_head=0, cling=0, slosh=0)
    )
    for degrees, retained in RETAINED_ML.items():
        pouring.step(1, math.radians(degrees))
        pouring.step(300, math.radians(degrees))
        assert pouring.source_ml == pytest.approx(retained, abs=0.5)


def test_the_skills_cylinder_has_the_same_values():
    for degrees, retained in RETAINED_ML.items():
        assert math.degrees(spill_tilt(retained, 100, 70)) == pytest.approx(degrees, abs=0.1)


def test_a_bottles_shoulder_holds_liquid_past_level():
    bottle, beaker = (
        Pouring(cup, WATER, 300) for cup in (Cup.bottle(0.2, 0.07, 0.025), Cup.cylinder(0.2, 0.07))
    )
    for pouring in bottle, beaker:
        pouring.step(3, math.pi / 2)
        pouring.step(10, math.pi / 2)
    assert bottle.source_ml > 150 > 30 > beaker.source_ml


@pytest.mark.parametrize("liquid", LIQUIDS)
def test_halving_the_time_step_changes_little(liquid):
    poured = []
    for time_step in 1 / 60, 1 / 120, 1 / 240:
        pouring = Pouring(CYLINDER, LIQUIDS[liquid], 300, time_step=time_step)
        for seconds, tilt in (2, 1.1), (0.5, 1.1), (0.7, 0), (2, 0):
            pouring.step(seconds, tilt)
        poured.append(pouring.settled_ml)
    assert poured[0] > 20
    assert np.abs(np.diff(poured)).max() < 0.5


def test_in_steady_flow_the_jet_weighs_as_much_as_what_is_in_the_air():
    pouring = Pouring(CYLINDER, WATER, 350)
    pouring.step(5, 1.0)
    assert pouring.airborne_ml > 5
    assert pouring.force_grams - pouring.received_ml == pytest.approx(pouring.airborne_ml, rel=0.1)


def test_the_scale_has_its_rate_lag_noise_and_steps():
    clock = Rig(Pouring(CYLINDER, WATER, 0), ScaleModel(), ServoModel())
    model = ScaleModel(rate=200, delay=0.2, smoothing=0.1, noise=0.5, splash=0, resolution=0.25)
    scale, weights = SimulatedScale(model, clock, lambda: 10 * clock.now()), []
    for _ in range(1000):
        clock.sleep(0.005)
        weights += scale.read()
    behind = np.array([10 * weight.stamp - weight.grams for weight in weights[300:]])
    assert len(weights) == pytest.approx(1000, abs=2)
    assert (behind.mean(), behind.std()) == pytest.approx((3.0, 0.5), abs=0.08)
    assert all(weight.grams % 0.25 == 0 for weight in weights)


@pytest.mark.parametrize("container", ["024", "025", "026", "027"])
def test_stepwise_tilting_fits_real_cups_to_two_percent(data, container):
    """A fit of the height and the held head, since the cups were not measured."""

    def rows(name):
        with (data / "pours" / name).open() as file:
            return [row for row in csv.DictReader(file) if row["container"] == container]

    (about,), steps = rows("upenn_pours.csv"), rows("upenn_static_tilt.csv")
    capacity, square = float(about["capacity_ml"]), "square" in about["shape"]

    def misses(millimetres):
        height, held_head = millimetres / 1e3
        width = math.sqrt(1e-6 * capacity / height / (1 if square else math.pi / 4))
        cup = Cup((0, height), (width, width), square)
        pouring = Pouring(
            cup, WATER, cup.capacity_ml, Stream(held_head, cling=0, exponent=1.5 if square else 2)
        )
        for step in steps:
            pouring.step(0.2, float(step["tilt_rad"]))
            pouring.step(7, float(step["tilt_rad"]))
            yield pouring.source_ml - (float(step["retained_ml"]) - float(about["end_ml"]))

    fit = least_squares(lambda x: list(misses(x)), [110, 4], diff_step=0.01, bounds=([50, 2], [200, 6]))
    assert np.sqrt(np.mean(fit.fun**2)) < 0.02 * capacity


def dynamics(grams):
    """Of a 100 Hz trace: s from 10 to 90%, peak g/s, s from 95 to 99%, and g still to come 1 s after 95%."""
    at = {share: int(np.argmax(grams >= share / 100 * grams[-1])) for share in (10, 90, 95, 99)}
    peak = 100 * np.gradient(grams).max()
    return (at[90] - at[10]) / 100, peak, (at[99] - at[95]) / 100, grams[-1] - grams[at[95] + 100]


def emptied(liquid, **stream):
    """150 g tipped out at 0.2 rad/s, which gives water the real rise time, under RoboCAP's smoothing."""
    pouring, grams = Pouring(CYLINDER, liquid, 150 / liquid.density, Stream(**stream)), []
    for step in range(2000):
        pouring.step(0.01, min(0.002 * step, 2.4))
        grams.append(pouring.force_grams)
    blend = -math.expm1(-0.01 / 0.16)
    return dynamics(filtfilt([blend], [1, blend - 1], grams))


def test_water_and_oil_empty_as_real_ones_do(data):
    table = np.genfromtxt(data / "pours" / "robocap_weight_time.csv", delimiter=",", names=True)
    fine = np.arange(0, table["t_s"][-1], 0.01)
    for liquid in "water", "oil":
        pours = [np.interp(fine, table["t_s"], table[f"{liquid}_{n:02}"]) for n in range(1, 11)]
        real, simulated = np.median([*map(dynamics, pours)], axis=0), emptied(LIQUIDS[liquid])
        assert simulated[:2] == pytest.approx(real[:2], rel=0.15)
        assert simulated[2:] == pytest.approx(real[2:], abs=0.4)


def test_the_tails_in_training_bracket_the_real_ones():
    """RoboCAP's medians from 95 to 99% are 0.32 s for water and 2.07 s for oil."""
    rng = np.random.default_rng(0)
    drawn = draw(rng, [CYLINDER], 120)
    tails = {"water": [], "oil": []}
    for index, values in enumerate(zip(*vars(drawn.liquid).values(), strict=True)):
        liquid = Liquid(*values)
        if liquid.viscosity < 250:
            stream = {
                name: value[index] if np.ndim(value) else value for name, value in vars(drawn.stream).items()
            }
            tails["water" if liquid.viscosity < 5 else "oil"].append(emptied(liquid, **stream)[2])
    assert min(tails["water"]) <= 0.32 < max(tails["water"])
    assert min(tails["oil"]) < 2.07 < max(tails["oil"])
