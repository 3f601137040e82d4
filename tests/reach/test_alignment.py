import numpy as np
import pytest
from scipy.stats import norm

from busser.skills.reach.alignment import BeliefAligner


def test_the_belief_is_the_product_of_the_sightings():
    aligner = BeliefAligner()
    assert not aligner.estimate()[0].round(9).any()
    aligner.step(np.array([0.004, 0.0, -0.009]))
    mean, spread = aligner.estimate()
    shrink = 8**2 / (8**2 + 1.3**2)  # a Gaussian prior times a Gaussian sighting
    assert mean == pytest.approx(shrink * np.array([0.004, 0.0, -0.009]), abs=2e-4)
    assert spread == pytest.approx([0.0013] * 3, abs=6e-4)


@pytest.mark.parametrize("outliers", [0.0, 0.05])
def test_it_commits_close_to_the_target_in_few_steps(outliers):
    rng, errors, steps = np.random.default_rng(0), [], []
    for _ in range(300):
        aligner, offset = BeliefAligner(), rng.normal(0, 0.012, 3)
        for step in range(30):
            seen = offset + rng.normal(0, 0.0013, 3)
            if step and rng.random() < outliers:
                seen = rng.uniform(-0.02, 0.02, 3)
            nudge = aligner.step(seen)
            if nudge is None:
                break
            offset = offset + nudge + (nudge != 0) * rng.normal(0, 0.0009 + 0.05 * np.abs(nudge))
        errors.append(np.abs(offset).max())
        steps.append(step + 1)
    assert np.mean(norm.cdf((0.006 - np.array(errors)) / 0.0016)) > 0.98
    assert np.mean(steps) < 7


def test_it_never_commits_while_far_off():
    assert BeliefAligner().step(np.array([0.0, 0.008, 0.0]))[1] < -0.005
    assert BeliefAligner().step(np.array([0.05, 0.0, 0.0])) == pytest.approx([-0.05, 0, 0])
