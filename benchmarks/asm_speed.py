"""Times validation, assembling included, beside SLOTHY's selfcheck and selftest on the same loops.

Usage: python -m benchmarks.asm_speed PYTHON_WITH_SLOTHY
SLOTHY's selftest needs llvm-mc, llvm-objcopy, llvm-readobj and llvm-nm.
Each figure is the best of five runs.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import validator

SIZES = (10, 60, 180)


def butterflies(size: int) -> str:
    """A function whose loop has `size` instructions, not counting its counter and branch."""
    vectors = 2 if size < 20 else 8
    body = ["ldr q6, [x1], #16", *(f"ldr q{16 + k}, [x0, #{16 * k}]" for k in range(vectors))]
    stores = [
        *(f"str q{16 + k}, [x0, #{16 * k}]" for k in range(1, vectors)),
        f"str q16, [x0], #{16 * vectors}",
    ]
    pairs = [(k, k | gap) for gap in (4, 2, 1) for k in range(vectors) if k < k | gap < vectors]
    count, spare = divmod(size - len(body) - len(stores), 5)
    for n in range(count):
        low, high = (f"v{16 + k}.4s" for k in pairs[n % len(pairs)])
        body += [
            f"sqrdmulh v5.4s, {high}, v6.s[{n % 2 * 2 + 1}]",
            f"mul v4.4s, {high}, v6.s[{n % 2 * 2}]",
            "mls v4.4s, v5.4s, v7.4s",
            f"sub {high}, {low}, v4.4s",
            f"add {low}, {low}, v4.4s",
        ]
    body += [f"srshr v{16 + k}.4s, v{16 + k}.4s, #1" for k in range(spare)]
    head = [
        "// validate: assume x3 >= 2",
        "// validate: noalias x0, x1",
        "// validate: out",
        ".global f",
        "f:",
    ]
    return "\n".join(
        [*head, "dup v7.4s, w4", "loop:", *body, *stores, "sub x3, x3, #1", "cbnz x3, loop", "ret\n"]
    )


def best(action: Callable[[], bool]) -> float:
    times = []
    for _ in range(5):
        started = time.perf_counter()
        if not action():
            sys.exit("SLOTHY's output was not proved valid")
        times.append(time.perf_counter() - started)
    return min(times)


def row(size: int, slothy_python: str, folder: Path) -> str:
    original, pipelined = folder / f"{size}.orig.s", folder / f"{size}.piped.s"
    original.write_text(butterflies(size))
    checks = [
        slothy_python,
        "-m",
        "benchmarks.slothy_checks",
        original,
        pipelined,
        str(min(size // 4, 8)),
    ]
    theirs = json.loads(subprocess.run(checks, check=True, stdout=subprocess.PIPE).stdout)
    total = theirs["selfcheck"] + theirs["selftest"]
    call = best(lambda: validator.validate(original, pipelined).verdict == "valid")
    command = [Path(sys.executable).with_name("validate"), original, pipelined]
    cached = {
        **os.environ,
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": str(folder),
    }  # as if installed
    process = best(lambda: subprocess.run(command, capture_output=True, env=cached).returncode == 0)
    return (
        f"| {size} | {theirs['selfcheck']:.2f} s + {theirs['selftest']:.2f} s | {call * 1000:.0f} ms"
        f" | {total / call:.0f}× | {process * 1000:.0f} ms | {total / process:.1f}× |"
    )


def main(slothy_python: str) -> None:
    print("| Instructions | SLOTHY: selfcheck + selftest | `validate()` | Faster by | Command | Faster by |")
    print("| --: | --: | --: | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            print(row(size, slothy_python, Path(folder)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 2 else sys.exit(__doc__)
