"""The shipped weights, scored on the true settled volume."""

import subprocess
import sys

import numpy as np
import pytest

from busser.bench.pour import episode, scenario
from busser.skills.pour.job import pour
from busser.skills.pour.learned import Learned
from busser.skills.pour.request import PourRequest

SEEDS = range(5000, 5024)


@pytest.mark.parametrize(("case", "most_ml"), [("seen", 1.0), ("unseen", 1.5), ("oil", 2.0), ("syrup", 5.0)])
def test_the_default_meets_its_target_and_halves_the_papers_error(case, most_ml):
    ours, papers = (
        np.mean([episode(p, seed, case)["error_ml"] for seed in SEEDS]) for p in ("busser", "paper")
    )
    assert ours < min(most_ml, papers / 2)


def test_150_ml_of_water_takes_under_ten_seconds():
    jobs = [scenario(seed, "seen", 150) for seed in SEEDS]
    assert np.percentile([pour(request, rig, rig.scale, rig).seconds for request, rig in jobs], 90) < 10


def test_it_holds_on_a_rig_with_other_physics(other_rig):
    errors = []
    for seed in SEEDS:
        rig = other_rig(seed)
        request = PourRequest(rig.rng.uniform(50, 220), *rig.told())
        result = pour(request, rig, rig, rig)
        assert result.failure is None
        assert result.poured_ml == pytest.approx(rig.received_ml, abs=0.7)
        errors.append(abs(rig.received_ml - request.target_ml))
    assert np.mean(errors) < 1.0


def test_a_shortfall_is_topped_up(mug_rig):
    class Timid(Learned):
        """Its first attempt gives up at 100 mL."""

        def begin(self, attempt):
            steer = super().begin(attempt)
            return steer if attempt.last_tilt else lambda s: None if s.poured_ml > 100 else steer(s)

    rig = mug_rig()
    result = pour(PourRequest(150, 280, 100, 70), rig, rig.scale, rig, controller=Timid())
    tipped = result.trace.angle > 0.1
    assert np.count_nonzero(tipped[1:] & ~tipped[:-1]) >= 2
    assert rig.pouring.settled_ml == pytest.approx(150, abs=1.5)


def test_an_episode_repeats():
    assert episode("busser", 3, "oil") == episode("busser", 3, "oil") != episode("busser", 4, "oil")


def test_pouring_imports_nothing_slow():
    code = "import sys, busser.skills.pour.job; print({'torch', 'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
