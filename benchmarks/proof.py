"""The time of one proof: python -m benchmarks.proof"""

import statistics

from benchmarks.timing import fastest, ms, table
from tests.support.workloads import make_pair
from validator import parse, validate


def proved(*pair, **options):
    result = validate(*pair, timeout=300, **options)
    assert result.verdict == "valid", result.reason


def small_loop():
    times, alone = [], []
    for seed in range(20):
        pair = [parse(text) for text in make_pair(seed, 16, 4, 1, "up", "block", "alone")]
        times.append(fastest(lambda pair=pair: proved(*pair), 20))
        if seed < 5:
            alone.append(fastest(lambda pair=pair: proved(*pair, solver_only=True), 1) / times[-1])
    table(
        ["20 instructions, 4 stages", "Median", "Least", "Most"],
        [
            ["proof, parsing aside", *map(ms, (statistics.median(times), min(times), max(times)))],
            [
                "times faster than `--solver-only`",
                *[f"{f(alone):,.0f}" for f in (statistics.median, min, max)],
            ],
        ],
    )


if __name__ == "__main__":
    small_loop()
