"""Stages as a person writes them, at the edges of the rule."""

import pytest

from validator import validate

COUNT = "stage {; if i >= n goto done; send; i = add i, 1; }"
WALK = "stage {; if p == 0 goto done; send; i = add i, 1; p = load [p]; }"


def verdict(original, staged):
    return validate(
        original.replace(";", "\n") + "\n", staged.replace(";", "\n") + "\n", diagnose=False
    ).verdict


def counted(body):
    return f"loop i < n {{; {body}; i = add i, 1; }}"


def stages(body, kind="parallel stage", first=COUNT, queue="i"):
    return f"stages {{; {first}; queue {queue}; {kind} {{; {body}; }}; }}; done:"


@pytest.mark.parametrize(
    "body",
    [
        "store [y + i*7], i",
        "a = shl i, 62; store [y + a], i",
        "a = trunc.i8 i; b = zext a; store [y + b*8], i",
    ],
)
def test_trips_that_meet_by_a_byte_or_far_apart_are_refuted(body):
    assert verdict(f"out; {counted(body)}", stages(body)) == "invalid"


@pytest.mark.parametrize(("declared", "expected"), [("noalias y", "valid"), ("", "invalid")])
def test_a_list_walk_around_a_counted_loop_needs_its_noalias(declared, expected):
    body = "h = load [p + 8]; j = 0; loop j < 24 {; h = mul h, 77; j = add j, 1; }; store [y + i*8], h"
    original = (
        f"{declared}; out; top:; if p == 0 goto done; {body}; i = add i, 1; p = load [p]; goto top; done:"
    )
    assert verdict(original, stages(body, first=WALK, queue="i, p")) == expected


def test_a_stage_that_skips_one_rare_value_is_refuted():
    original = "out s; " + counted("v = load [x + i*8]; s = add s, v")
    body = "v = load [x + i*8]; if v == 12345 goto skip; s = add s, v; skip:"
    assert verdict(original, stages(body, "stage keeps s")) == "invalid"


def in_pipeline(code):
    steady = f"steady {{; {code}; k = add k, 1; }}"
    return f"pipeline k < m mu 0 delta 1 {{; prolog {{; }}; {steady}; epilog {{; }}; }}"


@pytest.mark.parametrize("tests", range(8))
def test_the_bound_of_a_pipeline_block_is_not_taken_for_a_temporary_of_the_stages_in_it(tests):
    """The first loop shifts the numbers of the original's temporaries."""
    body = "".join(f"if i == {n} goto l{n}; l{n}:; " for n in range(tests)) + "s = add s, i"
    first = stages("s = add s, i", "stage keeps s").replace("done", "between")
    original = f"out s; {counted(body)}; i = 0; " + in_pipeline(counted("s = add s, i"))
    assert (
        verdict(original, f"{first}; i = 0; " + in_pipeline(stages("s = add s, i", "stage keeps s")))
        == "valid"
    )
