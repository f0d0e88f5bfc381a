"""A wrong split comes with an input, a schedule and blame. Stages that mean nothing are bad input."""

import pytest

from tests.support import CORPUS
from tests.support.commands import run, write_pair
from validator import Source, parse, show, validate
from validator.ir.interleaving import run_interleaved
from validator.ir.interpreter import Input, Schedule
from validator.ir.link import link


def paths(name):
    return [CORPUS / "threads" / f"{name}.{role}.rtl" for role in ("orig", "piped")]


def texts(name):
    return [path.read_text() for path in paths(name)]


@pytest.mark.parametrize(
    ("name", "instruction", "words"),
    [
        (
            "wrong_not_sent",
            "store.i64 [y + i*8], h",
            "reads `i`, which an earlier stage writes on line 9 and does not send",
        ),
        ("wrong_backwards", "if p == 0 goto done", "reads `p`, which a later stage writes"),
        ("wrong_copied_sum", "sum = fadd sum, root", "needs the `sum` of the trip before"),
        (
            "wrong_lost_count",
            "count = load.i64 [table + bucket*8]",
            "which another copy of this stage may run first",
        ),
    ],
)
def test_blame(name, instruction, words):
    result = validate(*paths(name))
    assert (result.verdict, result.blame.pipelined.text) == ("invalid", instruction)
    assert words in result.blame.message


def test_a_lost_update_has_a_schedule_in_which_one_copy_stops_between_its_load_and_its_store(capsys):
    (result,) = run(capsys, *paths("wrong_lost_count"), "--json").objects
    turns = [turn for turn in result["counterexample"]["schedule"] if turn["stage"] == 2]
    loaded = [turn["copy"] for turn in turns if turn["line"] == result["blame"]["pipelined"]["line"]]
    assert len(set(loaded)) > 1


def test_the_report_counts_the_outer_trips_and_names_the_copies(capsys):
    ran = run(capsys, *paths("wrong_copied_sum"))
    assert ran.status == 1
    assert "trips    2\n" in ran.out and "stage 3, copy 2, finishes trip 1" in ran.out


def test_a_result_that_is_not_kept():
    original, staged = texts("root_sum")
    assert "does not say `keeps sum`" in validate(original, staged.replace("keeps sum ", "")).blame.message


def test_a_missing_noalias_is_offered():
    original = "out\nloop i < n {\nv = load [x + i*8]\nstore [y + i*8], v\ni = add i, 1\n}\n"
    counter = "stage {\nif i >= n goto done\nsend\ni = add i, 1\n}\nqueue i\n"
    staged = f"stages {{\n{counter}parallel stage {{\nv = load [x + i*8]\nstore [y + i*8], v\n}}\n}}\ndone:\n"
    result = validate(original, staged)
    assert (result.verdict, result.precondition.noalias) == ("invalid", ("y",))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("  stage {\n    if", "  parallel stage {\n    if", "the first stage cannot be parallel"),
        ("    sum = fadd sum, root", "    send", "`send` belongs in a stage that has a `queue` after it"),
        ("    sum = fadd sum, root", "    goto done", "only the first stage can jump out"),
        ("    sum = fadd sum, root", "    in:\n  }\n  queue\n  stage {\n goto in", "this jumps into a stage"),
        ("parallel stage", "parallel stage keeps sum", "two stages keep `sum`"),
        ("    send\n    i", "    send i\n    i", "`send` stands alone"),
        ("  queue i\n", "", "expected `queue`"),
        ("    sum = fadd sum, root", "stages {\nstage {\n}\n}", "a stage cannot hold a `stages` block"),
        ("done:", "done:\nstages {\nstage {\n}\n}", "has from 2 to 16 stages"),
    ],
)
def test_bad_input(old, new, cause):
    original, staged = texts("root_sum")
    result = validate(original, staged.replace(old, new))
    assert result.verdict == "error" and cause in result.reason and result.error.line


def test_an_original_has_no_stages():
    assert "only the pipelined program can have stages" in validate(*[texts("root_sum")[1]] * 2).reason


def test_the_new_words_are_still_names_and_may_be_in_any_case():
    names = "stages = 1\nsend = add stages, queue\nstage:\nparallel = keeps\nsend:\n"
    assert show(parse(names)) == names
    original, staged = texts("root_sum")
    for word in ("stage", "send", "queue", "parallel", "keeps"):
        staged = staged.replace(word, word.upper())
    assert validate(original, staged.replace("\n", "\r\n\r\n"))


@pytest.mark.parametrize("order", ["oldest", "newest", "lockstep", "random"])
def test_a_kept_register_has_the_latest_trips_write_on_any_schedule(order):
    counter = "stage {\nif i >= 7 goto done\nsend\ni = add i, 1\n}\nqueue i\n"
    second = "parallel stage keeps k {\nif i > 4 goto skip\nv = load [0]\nk = i\nskip:\n}\n"
    pair = link(parse("k = i\n"), parse(f"stages {{\n{counter}{second}}}\ndone:\n"))
    ran = run_interleaved(pair.pipelined_cfg, Input(schedule=Schedule(order, 5, 3)), 1000)
    assert (ran.ended, ran.registers["k"], ran.registers["i"]) == (True, 4, 7)


def test_what_stages_cannot_have_says_so(tmp_path, capsys):
    pair = write_pair(tmp_path, "sum", *texts("root_sum"))
    assert "z3 alone cannot follow stages" in validate(*pair, solver_only=True).reason
    assert "no certificate" in validate(*pair, certificate=tmp_path / "proof").reason
    assert run(capsys, *pair, "--explain", "--html", tmp_path / "page.html").status == 0
    assert "stages run in no one order" in Source.read(tmp_path / "page.html").text
