import numpy as np
import pytest
from scipy import sparse

from busser.errors import InputError
from busser.pomdp import Model, update_belief

VALID = {
    "transitions": [np.eye(2)],
    "observations": [np.eye(2, 3)],
    "rewards": [[0], [1]],
    "start": [0.5, 0.5],
    "discount": 0.9,
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"start": [0, 0]}, "start: the probabilities sum to 0"),
        ({"start": [1]}, r"start: expected shape \(2,\)"),
        ({"transitions": [[[1, 0], [0.5, 0.6]]], "state_names": ["a", "b"]}, "action 0, state b sum to 1.1"),
        ({"transitions": [[[1.5, -0.5], [0, 1]]]}, "include -0.5"),
        ({"transitions": [[[np.nan, 1], [0, 1]]]}, "sum to nan"),
        ({"transitions": [np.eye(2)] * 2}, "each of 1 actions"),
        ({"transitions": [[[1, 0], [1]]]}, "array of numbers"),
        ({"observations": [np.eye(3)]}, r"observations\[0\]: expected shape"),
        ({"rewards": [[0], [np.inf]]}, "finite"),
        ({"rewards": [0, 1]}, "rewards: expected shape"),
        ({"discount": 1.1}, "discount"),
        ({"state_names": ["a", "a"]}, "different names"),
        ({"visible_values": 3}, "divisor of 2"),
    ],
)
def test_faults_are_named(change, message):
    with pytest.raises(InputError, match=message):
        Model(**VALID | change)


def test_rounded_rows_are_rescaled_without_touching_the_input():
    rounded = sparse.csr_array([[0.333, 0.666], [0, 1]])
    model = Model(**VALID | {"transitions": [rounded]})
    np.testing.assert_allclose(model.transitions(0).toarray()[0], [1 / 3, 2 / 3])
    assert rounded[0, 0] == 0.333


def test_sparse_and_dense_arrays_give_one_model():
    thin = {name: [sparse.coo_matrix(VALID[name][0])] for name in ("transitions", "observations")}
    assert Model(**VALID | thin).digest() == Model(**VALID).digest()


@pytest.mark.parametrize("seed", range(5))
def test_the_filter_is_bayes_rule(random_model, seed):
    model = random_model(seed)
    joint = np.einsum(
        "s,st,tz->tz", model.start, model.transitions(1).toarray(), model.observations(1).toarray()
    )
    for seen in np.flatnonzero(joint.sum(axis=0)):
        expected = joint[:, seen] / joint[:, seen].sum()
        np.testing.assert_allclose(update_belief(model, model.start, 1, seen), expected)


def test_the_filter_recovers_from_impossible_observations():
    model = Model(**VALID)
    assert update_belief(model, [1, 0], 0, 1).tolist() == [0, 1]
    assert update_belief(model, [0.25, 0.75], 0, 2).tolist() == [0.25, 0.75]
    for action, observation in ((1, 0), (-1, 0), (0, 3), (0, -1)):
        with pytest.raises(InputError):
            update_belief(model, [1, 0], action, observation)
