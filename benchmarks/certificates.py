"""Rechecks certificates with cvc5.

    python benchmarks/certificates.py [FOLDER...]

A folder with a manifest.json is a certificate. In any other (default: corpus/), each valid pair is certified
first. It exits with 1 if cvc5 refutes an obligation or a script was altered, and with 3 if any stays open.
"""

import argparse
import hashlib
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import cvc5

from validator import InputError, validate
from validator.certificate import MANIFEST, read_manifest
from validator.pairs import find_pairs

CORPUS = Path(__file__).parent.parent / "corpus"
EFFORT = 200_000
ENCODINGS = ("integers", "functions", "exact")


def solve(script, effort, as_integers=False):
    """`sat`, `unsat` or `unknown`. The effort is in cvc5's resource units, whatever the load."""
    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("rlimit-per", str(effort))
    solver.setOption("incremental", "false")
    if as_integers:
        solver.setOption("solve-bv-as-int", "sum")
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "obligation")
    printed = ""
    while not (command := parser.nextCommand()).isNull():
        printed += command.invoke(solver, parser.getSymbolManager())
    status = printed.split()[0]
    if status not in ("sat", "unsat", "unknown"):
        raise ValueError(f"cvc5 cannot read the script: {printed}")
    return status


def recheck_obligation(folder, obligation, effort):
    """The encoding that closed it, or `open`, `refuted` or `altered`."""
    paths = {encoding: folder / name for encoding, name in obligation["scripts"].items()}
    for path in paths.values():
        if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest()[:32] != path.stem:
            return "altered"
    for encoding, path in paths.items():
        # Address arithmetic is easy over the integers, and bitwise code is easy as bits.
        for as_integers in (False,) if encoding == "integers" else (True, False):
            status = solve(path.read_text(), effort, as_integers)
            if status != "unknown":
                break
        if status == "unsat":
            return encoding
        if status == "sat" and encoding == "exact":
            return "refuted"
    return "open"


def recheck(folder, effort=EFFORT):
    """Each obligation's subject and outcome."""
    return [
        (obligation["subject"], recheck_obligation(folder, obligation, effort))
        for function in read_manifest(folder)["functions"]
        for obligation in function["obligations"]
    ]


def certificates(folder, scratch):
    """Each certificate's name and place, made in `scratch` if need be."""
    if (folder / MANIFEST).exists():
        yield str(folder), folder
        return
    for pair in find_pairs([str(folder)]):
        if isinstance(pair, InputError):
            raise pair
        if validate(*pair):
            result = validate(*pair, certificate=scratch)
            if not result:
                raise InputError(result.reason, pair[0])
            yield pair[0], scratch


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, default=[CORPUS])
    parser.add_argument("--effort", type=int, default=EFFORT, help="cvc5's resource limit for one script")
    options = parser.parse_args(arguments)
    total, whole = Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for folder in options.folders:
            for name, place in certificates(folder, Path(scratch)):
                started = time.process_time()
                outcomes = recheck(place, options.effort)
                left = [f"{how}: {what}" for what, how in outcomes if how not in ENCODINGS]
                closed = f"{len(outcomes) - len(left)} of {len(outcomes)} closed"
                print(
                    f"{name}: {closed} in {time.process_time() - started:.1f} s",
                    *left,
                    sep="\n  ",
                    flush=True,
                )
                total.update(how for _, how in outcomes)
                whole[not left] += 1
    print(
        f"{whole[True]} of {whole.total()} certificates closed whole; {total.total()} obligations:",
        dict(total),
    )
    return 1 if total["refuted"] or total["altered"] else 3 if total["open"] else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
