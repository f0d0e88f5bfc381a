"""Work that once grew faster than the input. It is counted in calls, which are the same on any machine."""

import cProfile
import pstats

import pytest

from tests.support import axes
from validator import parse, validate
from validator.prove import strategies
from validator.scheduler.loops import has_nest


def calls(action):
    profile = cProfile.Profile()
    assert profile.runcall(action)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (axes.pointers, 30),
        (axes.predicated_loops, 2),
        (lambda loops: axes.random_loops("guarded", 4, 2, 1, loops), 8),
        (lambda loops: axes.random_loops("block", 4, 2, 1, loops), 15),
    ],
)
def test_four_times_the_size_takes_about_four_times_the_work(make, size):
    _warm, small, large = (calls(lambda n=n: validate(*make(n)[:2])) for n in (2, size, 4 * size))
    assert large < 5.5 * small


def test_a_deep_nest_is_found_at_once():
    body = parse(axes.nest(18).original).body
    assert calls(lambda: has_nest(body)) < 1000


def test_one_hard_loop_among_many_does_not_start_the_proof_again(monkeypatch):
    attempts, attempt = [], strategies.Strategy.attempt
    monkeypatch.setattr(
        strategies.Strategy, "attempt", lambda self, task: attempts.append(self) or attempt(self, task)
    )
    assert validate(*axes.random_loops("guarded", 8, loops=63)[:2])  # the last one adds a constant 0
    assert attempts[-1] == strategies.Strategy("cuts", strategies.QUICK)
