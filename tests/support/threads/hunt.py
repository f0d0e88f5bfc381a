"""Cuts random loops into stages, breaks the stages, and holds every verdict against runs.

    python -m tests.support.threads.hunt --count 500 --mutants 10 [--native]

It exits with 1 if the partitioner's stages are not proved, or if a run contradicts a `valid`.
"""

import argparse
import sys
import tempfile
from collections import Counter
from random import Random

from tests.support.threads import native
from tests.support.threads.loops import arena_input, mutant, random_loop, staged
from validator import parse, validate
from validator.c_code import print_c
from validator.ir.interpreter import Schedule
from validator.ir.link import link
from validator.refute.trials import is_admitted, try_input


def differing_run(pair, seed, runs=24):
    """On inputs and schedules of its own, with arrays that overlap where the declarations admit that."""
    random = Random(seed)
    for number in range(runs):
        start, _ = arena_input(pair, random.choice((0, 1, 2, 3, 5, 9, 17)), seed + number, number % 3 == 2)
        order = random.choice(("oldest", "newest", "lockstep", "random", "random"))
        start = start._replace(
            schedule=Schedule(order, random.choice((1, 2, 3, 50)), random.randint(1, 5), number)
        )
        trial = try_input(pair, start, 20_000)
        if trial and (trial.difference or not trial.pipelined.ended) and is_admitted(pair, trial):
            return trial
    return None


def check_native(pair, seed, compiler):
    inputs = [arena_input(pair, trips, seed) for trips in (0, 1, 2, 7, 60, 300)]
    ending = [(each, result) for each in inputs if (result := native.interpreted(pair, *each))]
    c = print_c(pair, 1 + seed % 5)
    with tempfile.TemporaryDirectory() as folder:
        driver = native.build(c, folder, compiler)
        native.assert_agrees(driver, native.fields(c), [each for each, _ in ending], [r for _, r in ending])


def hunt(seeds, mutants, in_c=False, timeout=5):
    counts, faults = Counter(), []
    for seed in seeds:
        original = random_loop(seed)
        if (stages := staged(original)) is None:
            counts["one cycle"] += 1
            continue
        for number, text in enumerate([stages, *[mutant(stages, seed * 1000 + n) for n in range(mutants)]]):
            result = validate(original, text, timeout=timeout, diagnose=False)
            counts[f"{'mutant' if number else 'cut'} {result.verdict}"] += 1
            if result.verdict == "error" and number:
                continue
            pair = link(parse(original), parse(text))
            differs = result.verdict != "invalid" and differing_run(pair, seed)
            counts["unknown, and a run differs"] += bool(differs and not result)
            if (result and differs) or not (number or result):
                faults.append(f"seed {seed}, mutant {number}: {result.verdict}: {result.reason}")
            elif result and in_c and number < 3:
                check_native(pair, seed, (native.GCC, native.CLANG)[seed % 2])
                counts["run as C"] += 1
    return counts, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--mutants", type=int, default=10, help="of each loop")
    parser.add_argument("--native", action="store_true", help="also build and run the C")
    args = parser.parse_args()
    counts, faults = hunt(range(args.seed, args.seed + args.count), args.mutants, args.native)
    print(*[f"{count:6} {what}" for what, count in sorted(counts.items())], *faults, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
