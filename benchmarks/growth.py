"""How time and memory grow along each axis: python -m benchmarks.growth [WORDS_OF_AN_AXIS...]"""

import gc
import multiprocessing
import re
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import ms, table
from tests.support import axes
from validator import validate_all
from validator.ir import Source
from validator.scheduler import pipeline
from validator.scheduler.threads import across_cores

TIMEOUT = 120
REPEATS, ENOUGH_SECONDS = 3, 1.0
LEAST_MEGABYTES = 1.0  # less than this is lost in what the process has freed before


class Axis(NamedTuple):
    name: str
    size: int
    """The smaller one. The other is ten times that."""
    make: Callable[[int], axes.Case]
    scheduled: bool = True
    """Whether the original grows too, and is RTL."""


AXES = [
    Axis("Body, in a block", 200, partial(axes.random_loops, "block")),
    Axis("Body, with branches", 200, partial(axes.random_loops, "guarded"), False),
    Axis("Body, with a divided counter", 200, partial(axes.random_loops, "divided"), False),
    Axis("Body, assembly", 200, axes.assembly_body, False),
    Axis("Stages, in a block", 4, lambda n: axes.random_loops("block", 40, n, 1), False),
    Axis("Stages, with branches", 4, lambda n: axes.random_loops("guarded", 40, n, 1), False),
    Axis("Stages, each with an exit", 2, lambda n: axes.random_loops("exits", 40, n, 1), False),
    Axis("Stages, predicated", 2, axes.predicated_stages, False),
    Axis("Unrolling δ, in a block", 10, lambda n: axes.random_loops("block", delta=n), False),
    Axis("Unrolling δ, with branches", 10, lambda n: axes.random_loops("guarded", delta=n), False),
    Axis("Loops in a row, in blocks", 20, lambda n: axes.random_loops("block", 8, loops=n)),
    Axis("Loops in a row, with branches", 20, lambda n: axes.random_loops("guarded", 8, loops=n), False),
    Axis("Loops in a row, predicated", 4, axes.predicated_loops, False),
    Axis("`noalias` pointers", 40, axes.pointers),
    Axis("Live registers", 200, axes.live_registers),
    Axis("Stores in a body", 100, axes.stores),
    Axis("Assumptions", 40, axes.assumptions),
    Axis("Branches in a body", 10, axes.branches),
    Axis("Branches before a loop", 40, axes.code_around),
    Axis("Depth of a nest", 3, axes.nest),
    Axis("Threads: body", 200, axes.threaded_body),
    Axis("Threads: `noalias` arrays", 40, axes.threaded_stores),
    Axis("Threads: arrays that may overlap", 30, partial(axes.threaded_stores, apart=False)),
    Axis("Threads: branches round one sum", 15, axes.threaded_branches),
    Axis("Functions, MIR", 10, axes.mir_functions, False),
    Axis("Functions, MLIR", 10, axes.mlir_functions, False),
    Axis("Functions, assembly", 10, axes.assembly_functions, False),
    Axis("Pairs in a batch", 10, lambda _: axes.random_loops("guarded"), False),
]
MODES = ("valid", "invalid", "pipeline")


class Point(NamedTuple):
    seconds: float
    megabytes: float
    surprise: str
    """The verdict, if it is not the right one."""


def scheduled(case):
    """The verdict, and the text that is written."""
    if "stages {" in case.right:
        return (cut := across_cores(case.original, 2, timeout=TIMEOUT)).verdict, cut.c
    result = pipeline(case.original, nest="inner", timeout=TIMEOUT)
    return result.verdict, result.text if result else ""


def action(axis, size, mode):
    """What is timed. It gives the verdict, if that is not the right one."""
    case = axis.make(size)
    if mode == "pipeline":
        return lambda: {scheduled(case)[0]} - {"valid"}
    texts = {"a": case.original, "b": case.right if mode == "valid" else case.wrong}
    pairs = [tuple(Source(f"{name}.{case.extension}", text) for name, text in texts.items())]
    pairs *= size if "batch" in axis.name else 1
    return lambda: {result.verdict for result in validate_all(pairs, timeout=TIMEOUT)} - {mode}


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def cpu_seconds():
    """With the processes that have ended, as the assembler's do, and those that go on, as z3's does."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    running = Path("/proc/thread-self/children").read_text().split()
    nanoseconds = sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in running)
    return time.process_time() + ended.ru_utime + ended.ru_stime + nanoseconds / 1e9


def measure(number, size, mode):
    if "batch" not in AXES[number].name:
        gc.disable()  # the commands collect only between pairs
    action(AXES[number], 2, mode)()  # imports are no part of it
    run, times = action(AXES[number], size, mode), []
    before = megabytes("VmRSS")
    while len(times) < REPEATS and sum(times) < ENOUGH_SECONDS:
        gc.collect()
        start = cpu_seconds()
        surprises = run()
        times.append(cpu_seconds() - start)
        if len(times) == 1:
            added = max(megabytes("VmHWM") - before, 0)
    return Point(min(times), added, ", ".join(surprises))


def cells(number, mode):
    if mode == "pipeline" and not AXES[number].scheduled:
        return ["", ""]
    points = []
    for size in (AXES[number].size, 10 * AXES[number].size):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            points.append(fresh.submit(measure, number, size, mode).result())
    small, large = points
    if small.surprise or large.surprise:
        return [f"{ms(large.seconds)}, `{small.surprise or large.surprise}`", ""]
    more = f" ×{large.megabytes / small.megabytes:.0f}" if small.megabytes >= LEAST_MEGABYTES else ""
    return [f"{ms(large.seconds)} ×{large.seconds / small.seconds:.1f}", f"{large.megabytes:.0f} MB{more}"]


def row(number):
    axis = AXES[number]
    small, large = (
        (axis.make(size).original + axis.make(size).right).count("\n") * (size if "batch" in axis.name else 1)
        for size in (axis.size, 10 * axis.size)
    )
    output = ""
    if axis.scheduled:
        few, many = (scheduled(axis.make(size))[1].count("\n") for size in (axis.size, 10 * axis.size))
        output = f"×{many / few:.1f}"
    measured = [cell for mode in MODES for cell in cells(number, mode)]
    return [axis.name, f"{10 * axis.size:,}", f"{large:,} ×{large / small:.1f}", *measured, output]


def main(words):
    chosen = [n for n, axis in enumerate(AXES) if not words or any(word in axis.name for word in words)]
    head = [
        "Axis",
        "Size",
        "Lines",
        *[name for mode in MODES for name in (f"`{mode}`", "Memory")],
        "Its output",
    ]
    table(head, map(row, chosen))


if __name__ == "__main__":
    main(sys.argv[1:])
