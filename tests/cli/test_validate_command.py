import os
import pty
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.commands import COMMAND, LOOP, ORIGINAL, PIPELINED, STALE, run, write_pair


@pytest.fixture(autouse=True)
def _in_an_empty_project(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def test_valid_lists_what_it_assumed(capsys):
    ran = run(capsys, *write_pair(".", "a"), "--assume", "n > 0")
    assert (ran.status, ran.err) == (0, "")
    assert (
        "valid: proved for every trip count" in ran.out
        and "assume n > 0" in ran.out
        and "noalias y" in ran.out
    )
    assert "assumed  nothing" in run(capsys, *write_pair(".", "b", LOOP, LOOP)).out
    assert run(capsys, "b.orig.rtl", "b.piped.rtl", "--json").objects[0]["assumed"] == []


def test_invalid_fits_a_screen_and_points_into_both_files(capsys):
    ran = run(capsys, *write_pair(".", "a", pipelined=STALE))
    assert ran.status == 1 and len(ran.out.splitlines()) <= 24 and "\x1b" not in ran.out
    assert "a.piped.rtl:10: store" in ran.out and "a.orig.rtl:6: store" in ran.out


def test_the_input_shows_memory_that_only_a_lost_store_leaves_visible(capsys):
    ran = run(capsys, *write_pair(".", "a", "out\nstore [p], 0\n", "q = p\n"))
    assert ran.status == 1 and "[p] = " in ran.out and "never does the original's line 2" in ran.out


def test_unknown_says_what_would_settle_it(capsys):
    ran = run(capsys, *write_pair(".", "a", pipelined=STALE), "--timeout", "1e-9")
    assert ran.status == 3 and "raise --timeout" in ran.out


def test_json_has_what_the_contract_fixes_and_the_diagnosis(capsys):
    (report,) = run(capsys, *write_pair(".", "a", "out\n" + LOOP), "--json").objects
    assert (report["original"], report["pipelined"], report["verdict"]) == (
        "a.orig.rtl",
        "a.piped.rtl",
        "invalid",
    )
    assert report["seconds"] > 0 and report["counterexample"]["registers"]["n"] >= 2
    assert all(int(at, 16) and bytes.fromhex(data) for at, data in report["counterexample"]["memory"].items())
    assert report["blame"]["original"] == {"file": "a.orig.rtl", "line": 3, "text": "u = load [x + i*8]"}
    assert report["precondition"] == {
        "assume": [],
        "noalias": ["y"],
        "out": None,
        "lines": ["noalias y"],
        "gives_up": ["inputs on which the array at y overlaps another"],
        "weakest": True,
    }


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ([], 1),
        (["--out", ""], 1),
        (["--out", "", "--noalias", "x,y"], 0),
        (["--out", "", "--assume", "n - i < 2", "--assume", "i == 0"], 0),
        (["--out", "", "--noalias", "y", "--timeout", "inf"], 0),
        (["--assume", "n > 1 && n < 1"], 2),
        (["--assume", "n >"], 2),
    ],
)
def test_declarations_on_the_command_line(capsys, options, status):
    assert run(capsys, *write_pair(".", "a", LOOP), *options).status == status


def test_solver_only(capsys):
    assert run(capsys, *write_pair(".", "a", "b = add a, a\n", "b = shl a, 1\n"), "--solver-only").status == 0
    assert run(capsys, *write_pair(".", "a", "b = add a, a\n", "b = shl a, 2\n"), "--solver-only").status == 1


def test_explain_show_and_no_diagnose(capsys):
    assert "α(S)\n" in run(capsys, *write_pair(".", "a"), "--explain").out
    assert "pipeline i < n mu 2 delta 1 {" in run(capsys, "--show", "a.piped.rtl").out
    ran = run(capsys, *write_pair(".", "b", pipelined=STALE), "--no-diagnose")
    assert ran.status == 1 and "blame" not in ran.out


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "a.orig.rtl",
        "--pairs",
        "a.orig.rtl a.piped.rtl a.piped.rtl",
        "a.orig.rtl a.piped.rtl --timeout 0",
        "a.orig.rtl a.piped.rtl --timeout nan",
        "a.orig.rtl a.piped.rtl --staged",
        "--pairs . --jobs -1",
        "--show a.orig.rtl --json",
    ],
)
def test_bad_usage(capsys, arguments):
    write_pair(".", "a")
    ran = run(capsys, *arguments.split())
    assert (ran.status, ran.out) == (2, "") and "usage:" in ran.err


def test_a_name_may_start_with_a_dash(capsys):
    write_pair(".", "-a")
    assert run(capsys, "--json", "--", "-a.orig.rtl", "-a.piped.rtl").status == 0


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "bad.rtl: cannot read it: no such file"),
        ("folder", "bad.rtl: cannot read it"),
        (bytes(range(256)), "not UTF-8"),
        (b"", "empty"),
        (b"i = add i, 1\nv = fmull u, a\n", "bad.rtl:2:5"),
        (b"u = load.i32 [x]\n", "bad.rtl:1"),
        (PIPELINED.replace("mu 2", "mu 1000000000").encode(), "bad.rtl:1"),
    ],
    ids=["missing", "directory", "junk", "empty", "opcode", "width", "mu"],
)
def test_bad_input_gets_a_place_and_a_cause(capsys, content, words):
    write_pair(".", "a")
    if content == "folder":
        os.mkdir("bad.rtl")
    elif content is not None:
        Path("bad.rtl").write_bytes(content)
    ran = run(capsys, "a.orig.rtl", "bad.rtl")
    assert (ran.status, ran.out) == (2, "") and words in ran.err and "Traceback" not in ran.err
    (report,) = run(capsys, "a.orig.rtl", "bad.rtl", "--json").objects
    assert (report["verdict"], report["error"]["file"]) == ("error", "bad.rtl")


def test_formats_must_be_known_and_alike(capsys):
    write_pair(".", "a")
    for name, words in (("b.txt", "extension"), ("b.s", "same format")):
        Path(name).write_text(ORIGINAL)
        ran = run(capsys, "a.orig.rtl", name)
        assert ran.status == 2 and words in ran.err


def test_an_internal_error_is_no_verdict(capsys, monkeypatch):
    monkeypatch.delenv("VALIDATE_TRACEBACK", raising=False)
    monkeypatch.setattr("validator.decide.decision.check", lambda *_: 1 / 0)
    ran = run(capsys, *write_pair(".", "a"))
    assert (ran.status, ran.out) == (70, "") and "internal error" in ran.err and "Traceback" not in ran.err


@pytest.mark.parametrize("options", [[], ["--pairs", "--jobs", "1", "--junit", "r.xml"]])
def test_ctrl_c(options):
    Path("a.piped.rtl").write_text(PIPELINED)
    os.mkfifo("a.orig.rtl")
    command = [*COMMAND, "a.orig.rtl", "a.piped.rtl", *options]
    with (
        subprocess.Popen(
            command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        ) as process,
        open("a.orig.rtl", "wb", buffering=0) as pipe,
    ):  # opens once the pair is being read
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (130, b"")
        with pytest.raises(BrokenPipeError):  # so no worker is left behind
            pipe.write(b"\n")
    assert not os.path.exists("r.xml")


def test_a_closed_pipe_is_no_verdict():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *write_pair(".", "a")], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_the_report_is_the_same_in_every_process_and_encoding():
    pair = write_pair(".", "a", "out\n" + LOOP, PIPELINED.removesuffix(LOOP))
    environments = [{"PYTHONHASHSEED": seed, "PYTHONIOENCODING": "ascii"} for seed in "12"]
    first, second = (
        subprocess.run([*COMMAND, *pair], env=os.environ | each, capture_output=True) for each in environments
    )
    assert first.returncode == 1 and b"noalias y" in first.stdout and first.stdout == second.stdout


def test_a_small_proof_imports_nothing_heavy():
    code = "import sys; from validator.cli.validate import main; main(); print(*sys.modules)"
    for _ in range(2):  # the first run may have to build the parser's tables
        done = subprocess.run([COMMAND[0], "-c", code, *write_pair(".", "a")], capture_output=True, text=True)
    modules = set(done.stdout.split())
    assert "valid:" in modules
    assert not modules & {
        "lark",
        "shutil",
        "z3",
        "subprocess",
        "rich",
        "tomllib",
        "concurrent.futures",
        "validator.diagnose.diagnosis",
        "validator.prove.explore",
        "validator.refute",
        "xml",
    }


def test_a_terminal_gets_colour_and_a_bar_and_names_stay_text():

    write_pair(".", "[bold]a\x1b[5m", pipelined=STALE)
    write_pair(".", "b")
    ours, theirs = pty.openpty()
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | {"TERM": "xterm"}
    with subprocess.Popen(
        [*COMMAND, "--pairs", "."], stdout=theirs, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        screen = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux ends it with EIO
            while chunk := terminal.read(4096):
                screen += chunk
    assert process.returncode == 1 and b"\x1b[1;31minvalid" in screen and b"1/2" in screen
    assert b"[bold]a?[5m.piped.rtl" in screen and b"\x1b[5m" not in screen
