"""Changes the waits, indexes, masks and guards of proved Triton pairs, and runs each mutant.

python -m tests.support.mlir.triton_mutants [PATH...] --count 2000 --seed 1
"""

import argparse
import random
import traceback
from collections import Counter
from itertools import chain, islice, zip_longest
from pathlib import Path

from tests.support import CORPUS
from tests.support.mlir.triton_edits import mutants
from tests.support.mlir.triton_oracle.trials import difference
from validator import Source, validate
from validator.frontends.formats import read
from validator.frontends.problem import Reading, Unreadable


def partner(original):
    return original.with_name(original.name.replace(".before.", ".after."))


def verdict_on(original, text, timeout):
    """Or `refused`, if the pair never reaches the prover."""
    pair = Source.read(original), Source(name="mutant.mlir", text=text)
    try:
        verdict = validate(*pair, timeout=timeout, diagnose=False).verdict
        unread = verdict == "unknown" and isinstance(read(*pair, Reading())[0], Unreadable)
        return "refused" if unread or verdict == "error" else verdict
    except Exception:
        traceback.print_exc()
        return "crash"


def judged(originals, rng, timeout):
    """Yields (original, edit, text, verdict, difference), from each original in turn."""

    def of(original):
        for edit, text in mutants(partner(original).read_text(), random.Random(rng.random())):
            differs = difference(original.read_text(), text)
            # Only a mutant that differs can show a wrong proof, so only such a one gets all the time.
            if (verdict := verdict_on(original, text, timeout if differs else timeout / 3)) != "refused":
                yield original, edit, text, verdict, differs

    return filter(None, chain.from_iterable(zip_longest(*map(of, originals))))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, default=[CORPUS / "triton"])
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=6)
    parser.add_argument("--keep", type=Path, help="a folder for the mutants on which the two disagree")
    args = parser.parse_args()
    found = [sorted(path.glob("*.before.mlir")) if path.is_dir() else [path] for path in args.paths]
    originals = [each for each in chain(*found) if verdict_on(each, partner(each).read_text(), 60) == "valid"]
    counts = Counter()
    results = islice(judged(originals, random.Random(args.seed), args.timeout), args.count)
    for number, (original, edit, text, verdict, differs) in enumerate(results):
        counts[verdict, bool(differs)] += 1
        print(number, verdict, differs or "same", original.name, edit, sep="\t", flush=True)
        if args.keep and verdict != ("invalid" if differs else "valid"):
            args.keep.mkdir(exist_ok=True)
            (args.keep / f"{number}.before.mlir").write_text(original.read_text())
            (args.keep / f"{number}.after.mlir").write_text(text)
    print(f"{counts.total()} mutants of {len(originals)} pairs")
    for words, differs in (("told apart", True), ("not told apart", False)):
        verdicts = ", ".join(f"{counts[each, differs]} {each}" for each in ("valid", "invalid", "unknown"))
        print(f"{words} by the interpreter: {verdicts}")
    print(f"crashes: {(crashes := counts['crash', True] + counts['crash', False])}")
    return bool(counts["valid", True] or crashes)


if __name__ == "__main__":
    raise SystemExit(main())
