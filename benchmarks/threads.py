"""Times the C of `pipeline --threads 2` against that of `--threads 1`, for each loop of corpus/threads.

    python -m benchmarks.threads [--check]

`--check` also holds the C against the interpreter for 0 to 1,000 trips on 1 to 8 threads, and runs it under
ThreadSanitizer. That takes several minutes.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from benchmarks.timing import table
from tests.support import CORPUS
from tests.support.threads.native import AT_ONCE, CLANG, GCC, check_loop, fields
from validator.scheduler.threads import across_cores

LOOPS = [
    path for path in sorted((CORPUS / "threads").glob("*.orig.rtl")) if not path.name.startswith("wrong_")
]
TRIPS = (500_000, 1000, 50)


def timed(path, compiler, folder):
    """The speed-up and the nanoseconds a trip, for each count of trips."""
    for name, threads in (("alone", 1), ("staged", 2)):
        c = across_cores(path, threads).c
        command = [
            compiler,
            "-O2",
            "-fopenmp",
            f"-Dkernel={name}",
            "-c",
            "-xc",
            "-",
            "-o",
            folder / f"{name}.o",
        ]
        subprocess.run(command, input=c, text=True, check=True)
    members = " ".join(re.search(r"struct kernel_state \{(.*?)\};", c, re.DOTALL)[1].split())
    inputs = ", ".join(
        f".{name} = (uint64_t){name}" for name in fields(c) if name in ("n", "x", "y", "p", "table")
    )
    sources = [Path(__file__).with_name("threads_driver.c"), folder / "alone.o", folder / "staged.o"]
    command = [compiler, "-O2", "-fopenmp", f"-DMEMBERS={members}", f"-DINPUTS={inputs}", *sources]
    subprocess.run([*command, "-o", folder / "driver"], check=True)
    outputs = [subprocess.check_output([folder / "driver", str(trips)]) for trips in TRIPS]
    return [tuple(map(float, output.split())) for output in outputs]


def check(folder):
    plain, watched = ("-O2", "-fopenmp", AT_ONCE), ("-O1", "-fopenmp", "-fsanitize=thread", AT_ONCE)
    for path in LOOPS:
        check_loop(
            path,
            range(1001),
            [(threads, (GCC, CLANG)[threads % 2], plain) for threads in range(1, 9)],
            folder,
        )
        builds = [(threads, compiler, watched) for threads in (2, 3, 8) for compiler in (GCC, CLANG)]
        check_loop(path, [*range(20), 100, 1000], builds, folder)
        print(f"{path.name}: the same as the interpreter, and no race", flush=True)


def main():
    rows, columns = [], []
    with tempfile.TemporaryDirectory() as name:
        if "--check" in sys.argv:
            check(Path(name))
        for path in LOOPS:
            (loop,), by_gcc, by_clang = (
                across_cores(path, 2).loops,
                *[timed(path, c, Path(name)) for c in (GCC, CLANG)],
            )
            columns.append([loop.speedup, by_gcc[0][0], by_clang[0][0], by_gcc[1][0], by_gcc[2][0]])
            figures = [f"{each:.2f}" for each in columns[-1]]
            rows.append([f"`{path.name.split('.')[0]}`", loop.form, f"{by_gcc[0][1]:.0f} ns", *figures])
    rows.append(
        ["Geometric mean", "", "", *[f"{geometric_mean(each):.2f}" for each in zip(*columns, strict=True)]]
    )
    head = [
        "Loop",
        "Form",
        "A trip on one thread",
        "Expected",
        "gcc",
        "clang",
        "gcc, 1,000 trips",
        "gcc, 50 trips",
    ]
    table(head, rows)


if __name__ == "__main__":
    main()
