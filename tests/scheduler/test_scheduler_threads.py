"""`pipeline --threads`: which cut a loop gets, why one gets none, and what the command writes."""

from dataclasses import replace

import pytest

from tests.support import CORPUS
from tests.support.commands import run
from validator import parse, show, validate
from validator.cli.pipeline import main
from validator.scheduler.threads import across_cores, loops

THREADS = CORPUS / "threads"
FORMS = {
    "cipher_digest": "sequential-sequential",
    "crc_filter": "sequential-sequential",
    "collatz": "sequential-parallel",
    "list_hash": "sequential-parallel",
    "mixer": "sequential-parallel",
    "list_histogram": "parallel-sequential",
    "mandelbrot": "parallel-sequential",
    "root_sum": "parallel-sequential",
}


def counted(body, head="noalias y\nreg sum: i64\nout sum"):
    return f"{head}\nloop i < n {{\n{body}\ni = add i, 1\n}}\n"


@pytest.mark.parametrize("name", FORMS)
def test_the_corpus_has_the_stages_that_are_made(name):
    result = across_cores(THREADS / f"{name}.orig.rtl", 2)
    assert [(loop.form, loop.reason) for loop in result.loops] == [(FORMS[name], "")]
    assert result.program.body == parse((THREADS / f"{name}.piped.rtl").read_text()).body


def test_a_recurrence_on_each_side_of_the_parallel_stage():
    (loop,) = across_cores(counted("seed = mul seed, 5\nv = @work seed\nsum = add sum, v"), 4).loops
    assert (loop.form, loop.parallel, loop.queues) == (
        "sequential-parallel-sequential",
        (False, True, False),
        (("seed",), ("v",)),
    )
    assert 3 < loop.speedup < 4


def test_the_graph_has_control_dependences():
    body = "v = @work i\nif v & 1 goto skip\nsum = add sum, 1\nskip:"
    (loop,) = across_cores(counted(body), 2).loops
    by_line = {unit.lines: unit for unit in loop.units}
    assert [loop.units[each].lines for each in by_line[7,].after] == [(6,)]
    assert by_line[7,].carries == ("sum",)


@pytest.mark.parametrize(
    ("program", "threads", "reason"),
    [
        (counted("v = load [x + i*8]\nstore [y + i*8], v"), 2, "too light to pay"),
        (counted("sum = @work sum"), 2, "one cycle of its dependences has 99% of the work"),
        ("out p\ntop:\np = @work p\nif p goto top\n", 2, "its dependences are one cycle"),
        (
            counted("v = load [x + i*8]\nv = @work v\nstore [y + i*8], v", "out"),
            2,
            "line 5 may touch the same bytes as line 3",
        ),
        ("out\ntop:\nv = call read()\ncall write(v)\nif v goto top\n", 2, "call on line 4 must precede"),
        (counted("v = @work i\nstore [y + i*8], v"), 1, "one thread was asked for"),
        (counted("if a goto two\none:\nv = 1\ntwo:\nif v == 7 goto one"), 2, "more than one entry"),
    ],
)
def test_a_loop_that_stays_sequential_says_why(program, threads, reason):
    result = across_cores(program, threads)
    assert result and reason in result.loops[0].reason
    assert "#pragma omp" not in result.c and result.program.body == parse(program).body


def test_each_loop_is_cut_by_itself():
    heavy, light = (
        counted("v = @work i\nstore [y + i*8], v"),
        "loop k < n {\nsum = add sum, k\nk = add k, 1\n}\n",
    )
    result = across_cores(heavy + light + "loop j < n {\nv = @work j\nsum = add sum, v\nj = add j, 1\n}\n", 2)
    assert [loop.form for loop in result.loops] == [
        "sequential-parallel",
        "sequential",
        "parallel-sequential",
    ]


def test_stages_that_are_not_proved_are_not_written(monkeypatch):
    wrong = parse((THREADS / "wrong_not_sent.piped.rtl").read_text())
    monkeypatch.setattr(loops.Cutter, "program", lambda self: wrong)
    result = across_cores(THREADS / "list_hash.orig.rtl", 2)
    assert (
        "the stages that were tried are invalid" in result.loops[0].reason and "#pragma omp" not in result.c
    )


def test_the_command_writes_c_or_rtl_and_only_over_its_own_files(tmp_path, capsys):
    original, c, rtl = THREADS / "list_hash.orig.rtl", tmp_path / "k.c", tmp_path / "k.rtl"
    for threads in "23":
        ran = run(capsys, original, "--threads", threads, "-o", c, main=main)
        assert ran.status == 0 and "stage 2: parallel, 173 cycles" in ran.out
        assert f"&loop.progress, {threads});" in c.read_text()
    (result,) = run(capsys, original, "--threads", "2", "-o", rtl, "--json", main=main).objects
    assert result["loops"][0]["queues"] == [["i", "p"]] and validate(original, rtl)
    c.write_text("int mine;\n")
    assert run(capsys, original, "--threads", "2", "-o", c, main=main).status == 2
    assert c.read_text() == "int mine;\n"


def test_stages_from_elsewhere_become_c_only_if_they_are_valid(tmp_path, capsys):
    arguments = [THREADS / "list_hash.orig.rtl", "--threads", "2", "-o", tmp_path / "k.c", "--stages"]
    ran = run(capsys, *arguments, THREADS / "wrong_not_sent.piped.rtl", main=main)
    assert (ran.status, list(tmp_path.iterdir())) == (1, []) and "does not send" in ran.out
    assert run(capsys, *arguments, THREADS / "list_hash.piped.rtl", main=main).status == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--threads 0", "from 1 to 256"),
        ("--threads 2 --unroll 2", "--unroll does not go with --threads"),
        ("--stages x.rtl", "--stages needs --threads"),
        ("--threads 2 --timeout 0", "positive"),
    ],
)
def test_bad_usage(options, cause, capsys):
    ran = run(capsys, THREADS / "mixer.orig.rtl", *options.split(), main=main)
    assert ran.status == 2 and cause in ran.err


def test_ir_that_was_built_in_code_is_cut_too():
    program = parse(counted("v = @work i\nstore [y + i*8], v"))
    (loop,) = program.body
    built = replace(program, body=[replace(loop, line=0, body=[replace(each, line=0) for each in loop.body])])
    assert show(across_cores(built, 2).program) == show(across_cores(program, 2).program)
