"""Builds the printed C with a driver, and runs it on the interpreter's inputs."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from tests.support.threads.loops import ARENA, ARENA_BYTES, arena_input
from validator import Source, parse
from validator.ir.interpreter import run
from validator.ir.link import link
from validator.scheduler.threads import across_cores

GCC, CLANG = shutil.which("gcc"), shutil.which("clang-22") or shutil.which("clang")
WARNINGS = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
AT_ONCE = "-DKERNEL_SECONDS_ALONE=0"
"""So that a loop of two trips has threads."""
_DRIVER = Path(__file__).with_name("driver.c")


def fields(c):
    members = re.search(r"struct kernel_state \{(.*?)\};", c, re.DOTALL)[1]
    return re.findall(r"uint\d+_t (\w+);", members)


def build(c, folder, compiler=GCC, flags=("-O2", "-fopenmp", AT_ONCE)):
    """Any warning fails it."""
    folder = Path(folder)
    (folder / "kernel.c").write_text(c, encoding="utf-8")
    defined = [f"-DFIELDS={' '.join(f'FIELD({name})' for name in fields(c))}", f"-DARENA={ARENA}"]
    defined += [f"-DARENA_BYTES={ARENA_BYTES}", f"-I{folder}"]
    command = [compiler, *WARNINGS, *flags, *defined, str(_DRIVER), "-o", str(folder / "driver"), "-lm"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return folder / "driver"


def native_results(driver, names, inputs, env=None):
    """The registers and the arena after each input. `names` is in the struct's order."""
    given = b"".join(
        b"".join(start.registers[name].to_bytes(16, "little") for name in names) + data
        for start, data in inputs
    )
    done = subprocess.run([driver], input=given, capture_output=True, env=env, timeout=300, check=False)
    assert (done.returncode, done.stderr) == (0, b""), done.stderr.decode()[:4000]
    size = 16 * len(names) + ARENA_BYTES
    assert len(done.stdout) == len(given)
    for record in (done.stdout[at : at + size] for at in range(0, len(given), size)):
        values = [int.from_bytes(record[16 * n : 16 * n + 16], "little") for n in range(len(names))]
        yield dict(zip(names, values, strict=True)), record[-ARENA_BYTES:]


def interpreted(pair, start, data):
    """The original's observed registers and arena. None if it does not end, or leaves the arena."""
    ran, after = run(pair.original_cfg, start, 3_000_000), bytearray(data)
    if not ran.ended or not all(0 <= byte - ARENA < ARENA_BYTES for byte in ran.memory):
        return None
    for byte in ran.written:
        after[byte - ARENA] = ran.memory[byte]
    return {name: ran.registers[name] for name in pair.observed}, bytes(after)


def assert_agrees(driver, names, inputs, expected, env=None):
    for (start, _), (registers, memory), (wanted, wanted_memory) in zip(
        inputs, native_results(driver, names, inputs, env), expected, strict=True
    ):
        assert {name: registers[name] for name in wanted} == wanted, start.registers
        assert memory == wanted_memory, start.registers


def check_loop(path, trip_counts, builds, folder):
    """Holds the C for one original against the interpreter. A build is threads, a compiler and its flags."""
    program = parse(Source.read(path))
    pair = link(program, program)
    inputs = [arena_input(pair, trips, trips) for trips in trip_counts]
    expected = [interpreted(pair, *each) for each in inputs]
    # clang's OpenMP library is not instrumented, and so must be left out of the sanitizer's sight.
    env = os.environ | {"TSAN_OPTIONS": "ignore_noninstrumented_modules=1"}
    for threads, compiler, flags in builds:
        c = across_cores(program, threads).c
        driver = build(c, folder, compiler, flags)
        assert_agrees(driver, fields(c), inputs, expected, env if compiler == CLANG else None)
