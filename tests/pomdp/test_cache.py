from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from busser.pomdp import cache, solve_cached


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "_solutions", {})
    return tmp_path / "busser" / "policies"


@pytest.mark.parametrize("horizon", [None, 5])
def test_a_solution_comes_back_from_memory_and_from_disk(tiger, horizon):
    first = solve_cached(tiger, horizon=horizon)
    assert solve_cached(tiger, horizon=horizon) is first
    cache._solutions.clear()
    again = solve_cached(tiger, horizon=horizon)
    assert (again.lower, again.upper, again.seconds) == (first.lower, first.upper, first.seconds)
    np.testing.assert_array_equal(*(each.policy.action_values([0.9, 0.1]) for each in (first, again)))


def test_each_model_and_budget_has_its_own_file(tiger, random_model, folder):
    for budget in ({}, {"precision": 1}, {"max_trials": 2}, {"horizon": 2}, {"beliefs": [[1, 0]]}):
        solve_cached(tiger, **budget)
    solve_cached(random_model(0), max_trials=2)
    assert len(list(folder.iterdir())) == 6


def test_a_damaged_file_is_rebuilt(tiger, folder):
    expected = solve_cached(tiger).policy.value([0.3, 0.7])
    (path,) = folder.iterdir()
    whole = path.read_bytes()
    flipped = [whole[:i] + bytes([whole[i] ^ 0xFF]) + whole[i + 1 :] for i in range(0, len(whole), 41)]
    for damaged in (b"", b"text", whole[:-30], *flipped):
        path.write_bytes(damaged)
        cache._solutions.clear()
        assert solve_cached(tiger).policy.value([0.3, 0.7]) == expected


def test_a_cancelled_solution_is_not_kept(tiger, folder):
    assert solve_cached(tiger, precision=1e-9, cancelled=lambda: True).stopped_by == "cancelled"
    assert not folder.exists()


def test_a_cache_that_cannot_be_written_does_no_harm(tiger, folder):
    folder.parent.write_text("in the way")
    assert solve_cached(tiger).stopped_by == "precision"


def test_concurrent_writers_leave_one_whole_file(tiger, folder):
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: solve_cached(tiger).lower, range(4)))) == 1
    (path,) = folder.iterdir()
    assert cache._load(path, tiger, None) is not None
