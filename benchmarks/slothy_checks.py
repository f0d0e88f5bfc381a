"""Pipelines one loop with SLOTHY, and times its selfcheck and its selftest. asm_speed.py runs this.

Usage, in an environment with slothy 0.2.2: python -m benchmarks.slothy_checks ORIGINAL PIPELINED EARLY
"""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path

from slothy.core.core import Result

from tests.support.asm.slothy_corpus import SAVED
from tests.support.asm.slothy_driver import pipeline

REPEATS = 5


def main(original: str, pipelined: str, early: str) -> None:
    seconds: dict[str, float] = {}

    def timed(name: str) -> None:
        check = getattr(Result, name)

        def wrapper(result: Result, log: object) -> object:
            if not result.config.sw_pipelining.enabled:
                return (
                    True  # only the check of the loop itself counts, not those of its prologue and epilogue
                )
            for _ in range(REPEATS):
                started = time.perf_counter()
                outcome = check(result, log)
                seconds[name] = min(time.perf_counter() - started, seconds.get(name, float("inf")))
            return outcome

        setattr(Result, name, wrapper)

    timed("selfcheck")
    timed("selftest")
    # The checks take as long on any schedule, so the solver is asked only for a correct one.
    options = {
        "constraints.functional_only": True,
        "constraints.stalls_allowed": 0,
        "constraints.allow_renaming": False,
        "variable_size": False,
        "sw_pipelining.min_overlapping": int(early),
        "sw_pipelining.optimize_preamble": False,
        "sw_pipelining.optimize_postamble": False,
        "timeout": 300,
    }
    Path(pipelined).write_text(pipeline(Path(original).read_text(), "a55", ["loop"], f"x3 {SAVED}", options))
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
