"""Pipelines with one thing wrong, each of which only one check of the block conditions stands against."""

import pytest

from tests.support.campaign.challenger import Challenger
from tests.support.core_setup import MODES, make_judge, make_pair, program
from tests.support.near_misses import NEXT, RIGHT, TWICE, WRONG, pipeline
from validator import validate
from validator.core import blocks
from validator.core.obligations import KeptLabels, SameRegister
from validator.ir import Alias, Load
from validator.ir.analysis.liveness import needed


def conditions(texts, mode, theta=None):
    """The conditions of each block, or None if the programs do not match."""
    pair, judge = make_pair(*texts), make_judge(mode)
    if not (matched := blocks.match(pair)):
        return None
    found = [blocks.Conditions(pair, judge, loop, theta or matched[1]) for loop in matched[0]]
    for each in found:
        each.pair = pair
    return found


def is_proved(texts, mode):
    found = conditions(texts, mode)
    return found is not None and all(each.open is None for each in found)


@pytest.mark.parametrize("mode", MODES)
def test_the_core_refuses_every_near_miss(mode):
    assert [name for name, texts in WRONG.items() if is_proved(texts, mode)] == []


@pytest.mark.parametrize("mode", MODES)
def test_the_core_proves_the_pipelines_that_they_are_near(mode):
    assert [name for name, texts in RIGHT.items() if not is_proved(texts, mode)] == []


def test_every_near_miss_is_really_wrong():
    pairs = {name: make_pair(*texts) for name, texts in WRONG.items()}
    alike = [name for name, pair in pairs.items() if not Challenger(pair).challenge(pair)]
    assert [name for name in alike if validate(*map(program, WRONG[name])).verdict != "invalid"] == []


def test_the_core_checks_that_theta_is_closed():
    (found,) = conditions(TWICE, "quick", {"s", "i", "n"})
    assert found.results["3"] == SameRegister("k")
    assert found.open


def test_the_core_does_not_match_an_original_with_a_pipeline():
    assert conditions((TWICE[1], TWICE[1]), "quick") is None


@pytest.mark.parametrize("mode", MODES[:2])
@pytest.mark.parametrize("other", ["", 'inside("b")'])
def test_the_core_checks_that_the_epilog_keeps_its_labels(mode, other):
    body = f'a = load.i8 [y] inside("a"); b = load.i8 [z] {other}; {NEXT}'
    swap = f"t = q; q = r; r = t; {NEXT}"
    (found,) = conditions(
        pipeline(body, f"q = y; r = z; {NEXT}", swap, "c = load.i8 [q]; d = load.i8 [r]"), mode
    )
    assert found.results["2"] == KeptLabels()


def again(found, **changes):
    """The conditions once more, led by an earlier proof that may have been tampered with."""
    vars(found).update(changes)
    return blocks.Conditions(found.pair, found._judge, found._loop, found._theta, found)


@pytest.mark.parametrize("name", ["copying", "summing"])
def test_the_core_proves_again_by_the_same_conditions(name):
    (found,) = conditions(RIGHT[name], "quick")
    repeated = again(found)
    assert repeated.open is None
    assert list(repeated.results) == [name for name, failure in found.results.items() if failure is None]


@pytest.mark.parametrize("mode", MODES[:2])
def test_the_core_believes_no_label_that_the_epilog_lacks_at_first(mode):
    body = f'a = load.i8 [y] inside("a"); b = load.i16 [y]; c = load.i8 [z]; {NEXT}'
    label = (Alias(inside=frozenset("a")), -1)
    for first, width, holds in [("y", 8, True), ("z", 8, False), ("y", 16, False)]:
        texts = pipeline(body, f"q = {first}; {NEXT}", f"q = y; {NEXT}", f"d = load.i{width} [q]")
        (found,) = conditions(texts, mode)
        assert (again(found, results={"2": None}, _labels=[label]).open is None) == holds


def test_the_core_carries_no_local_label_from_round_to_round():
    body = f'a = load.i8 [y] inside("a") local("a"); b = load.i8 [z]; {NEXT}'
    (found,) = conditions(pipeline(body, f"q = y; {NEXT}", f"q = z; {NEXT}", "d = load.i8 [q]"), "quick")
    assert found.results["2"] is None
    assert found._labels == [None]


def test_the_core_sees_a_call_pass_a_pointer_on():
    pair = make_pair("noalias x; y = call f(x); a = load.i8 [y]; z = load.i16 [p]; b = load.i8 [z]", "a = a")
    loads = [each for block in pair.original_cfg.blocks for each in block.code if isinstance(each, Load)]
    assert [bool(each.alias.avoided(frozenset(["noalias x"]))) for each in loads] == [False, True, False]


@pytest.mark.parametrize("choice", ["y = select.i16 c, x, z", "y = x; if c goto chosen; y = z; chosen:"])
def test_the_core_does_not_know_which_pointer_was_chosen(choice):
    pair = make_pair(f"noalias x; {choice}; a = load.i8 [y]", "a = a")
    (access,) = [each for block in pair.original_cfg.blocks for each in block.code if isinstance(each, Load)]
    assert not access.alias.inside and not access.alias.avoided(frozenset(["noalias x"]))


def test_the_core_needs_what_addresses_faults_and_results_depend_on():
    code = program("a = add b, c; dead = add d, 1; e = udiv 1, f; g = load.i8 [h]; j = @f k; l = @f m").body
    assert needed(code, {"a", "j"}) == set("bcfhk")
