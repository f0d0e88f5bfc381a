"""Ctrl-C, the timeout and the memory limit stop any work; and the library leaves its caller's process alone.

Nothing here is timed. The work would never end by itself, so a failure to stop shows as a killed process.
"""

import gc
import mmap
import os
import resource
import signal
import subprocess
import sys
import threading
import time
from multiprocessing import get_context

import pytest

from tests.support.commands import COMMAND, LOOP, ORIGINAL, STALE, write_pair
from validator import api, limits, validate
from validator.core.solver import Clock, OutOfTime, Solver
from validator.frontends.deadline import stoppably, within

psutil = pytest.importorskip("psutil")

# z3 spends minutes bit-blasting this, deaf to its timeout and to interrupts.
DIVISION = (
    "out r\nr = urem.i2048 a, b\n",
    "q = udiv.i2048 a, b\nm = mul.i2048 q, b\nr = sub.i2048 a, m\nr = urem.i2048 r, b\n",
)
BLASTED = """(declare-const a (_ BitVec 2048))(declare-const b (_ BitVec 2048))
(assert (distinct (bvurem a b) (bvsub a (bvmul (bvudiv a b) b))))"""
LIBRARY = (
    "import sys, validator\ntry: validator.validate(*sys.argv[1:])\nexcept KeyboardInterrupt: sys.exit(130)"
)


def start(*command):
    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    return psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, preexec_fn=prepare)


def once_z3_is_deep_in_it(process):
    """The processes that this one has started."""
    while not any(each.memory_info().rss > 200 << 20 for each in process.children(recursive=True)):
        assert process.poll() is None
        time.sleep(0.02)
    return process.children(recursive=True)


def cpu_seconds_until_gone(processes):
    most = 0
    for process in processes:
        try:
            while process.status() != psutil.STATUS_ZOMBIE:
                most = max(most, process.cpu_times().user)
                time.sleep(0.02)
        except psutil.NoSuchProcess:
            pass
    return most


@pytest.mark.parametrize(
    "command",
    [COMMAND, [*COMMAND, "--pairs", "-j1"], [sys.executable, "-c", LIBRARY]],
    ids=["command", "workers", "library"],
)
def test_ctrl_c_stops_z3(command, tmp_path):
    process = start(*command, *write_pair(tmp_path, "a", *DIVISION))
    children = once_z3_is_deep_in_it(process)
    process.send_signal(signal.SIGINT)
    assert cpu_seconds_until_gone(children) < 4
    assert (process.communicate()[0], process.returncode) == (b"", 130)


def test_ctrl_c_ends_a_command_that_drops_it():
    code = """if True:
        import os, signal
        from validator.cli.process import guarded
        class Deaf:
            def __del__(self):
                os.kill(os.getpid(), signal.SIGINT)
        def run(argv):
            Deaf()
            while True: pass
        guarded("deaf", run, None)"""
    process = start(sys.executable, "-c", code)
    assert (process.communicate()[0], process.returncode) == (b"", 130)


def test_a_killed_z3_is_no_verdict(tmp_path):
    process = start(*COMMAND, *write_pair(tmp_path, "a", *DIVISION))
    once_z3_is_deep_in_it(process)[0].kill()
    assert b"unknown: z3's process was killed by signal 9" in process.communicate()[0]


def test_the_timeout_stops_z3_and_the_next_query_gets_its_own_answer():
    with pytest.raises(OutOfTime, match="the time ran out"):
        Solver(Clock(0.3)).check(BLASTED, False)
    script = "(declare-const n Int)(assert (= (+ n 7) 0))"
    assert Solver(Clock(3600)).check(script, True, wanted={"n": 0}) == ("sat", {"n": -7})


def test_a_script_that_z3_refuses_gets_no_answer():
    with pytest.raises(RuntimeError, match="unknown constant"):
        Solver(Clock(3600)).check("(assert false)(assert nonsense)", True)
    assert Solver(Clock(3600)).check("", True).status == "sat"


def test_the_timeout_covers_reading():
    result = validate(LOOP, "a = add a, 1\n" * 200_000, timeout=0.001)
    assert (result.verdict, result.reason) == ("unknown", "the time ran out before the files were read")


def test_the_timeout_stops_code_that_never_looks_at_the_clock(monkeypatch):
    def spin(*_):
        end = time.process_time() + 20
        while time.process_time() < end:
            pass
        pytest.fail("not stopped")

    monkeypatch.setattr(api, "read", spin)
    assert validate(LOOP, LOOP, timeout=0.05).reason.startswith("the time ran out")


def test_the_timeout_stops_a_call_that_blocks():
    stopped = threading.Event()
    with pytest.raises(OutOfTime):
        within(Clock(0.05), lambda: stoppably(stopped.wait, stopped.set))


def test_z3s_memory_limit_is_named(tmp_path):
    code = "from validator import limits; limits.MAX_MEMORY_BYTES = 200 << 20; " + COMMAND[-1]
    process = start(sys.executable, "-c", code, *write_pair(tmp_path, "a", *DIVISION), "--timeout=3600")
    assert b"unknown: z3 reached its memory limit of 200 MiB" in process.communicate()[0]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_the_validators_own_memory_limit_is_named(monkeypatch):
    def hoard(*_):
        held = mmap.mmap(-1, 64 << 20)  # new pages, where the heap might reuse some that are resident
        held.write(b"x" * len(held))
        while held:
            time.sleep(0.01)

    monkeypatch.setattr(limits, "MAX_MEMORY_BYTES", 16 << 20)
    monkeypatch.setattr(api, "read", hoard)
    assert validate(LOOP, LOOP).reason.startswith("the validator reached its memory limit of 16 MiB")


def z3_processes():
    Solver(Clock(3600)).check("", True)
    return {each.pid for each in psutil.Process().children() if "z3_server" in " ".join(each.cmdline())}


def test_a_forked_process_has_a_z3_of_its_own():
    ours = z3_processes()
    with get_context("fork").Pool(1) as pool:
        assert len(pool.apply(z3_processes) - ours) == 1
    assert z3_processes() == ours


def test_the_library_leaves_the_process_alone(monkeypatch):
    z3 = pytest.importorskip("z3")

    def state():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGALRM, signal.SIGCHLD)]
        process = sys.getrecursionlimit(), dict(os.environ), os.getcwd(), sys.stdout, sys.unraisablehook
        return gc.isenabled(), gc.get_threshold(), handlers, process, z3.get_param("memory_max_size")

    before, threads, during, check = state(), set(threading.enumerate()), [], Solver.check
    monkeypatch.setattr(Solver, "check", lambda *args: during.append(state()) or check(*args))
    assert validate("assume n == 5\n" + ORIGINAL, STALE).verdict == "invalid"
    assert during and all(each == before for each in (*during, state()))
    assert set(threading.enumerate()) <= threads
