"""Time `validate-cc` against `clang -c` on C libraries, and run the reproducer of each `invalid`.

Usage: builds.py [--config NAME]... [--every N] [--cflags FLAGS] [--reproducer DIR] FOLDER...

Times are CPU time, children included. A launcher's is what it adds to the compilation. Each column is the
median, over the files, of that time divided by the time of `clang -c` on the same file.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.projects import CONFIGS
from benchmarks.timing import ms, table, timed

VALIDATE_CC = str(Path(sys.executable).with_name("validate-cc"))


def measure(command: list[str], options: list[str]) -> tuple[float, float, float, dict] | None:
    """The seconds of clang, those that a first and a second build add, and the record."""
    compiling, done = timed(command)
    if done.returncode:
        return None
    (first, done), (second, _) = (timed([VALIDATE_CC, "--json", *options, *command]) for _ in range(2))
    return compiling, first - compiling, second - compiling, json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--config", action="append", choices=CONFIGS, help="all by default")
    parser.add_argument("--cflags", default="", help="such as the include flags")
    parser.add_argument("--glob", default="*.c", help="which files of the folders")
    parser.add_argument("--every", type=int, default=1, help="take every Nth file")
    parser.add_argument("--timeout", default="60", help="for each file")
    parser.add_argument("--reproducer", type=Path, help="a folder for the reproducers")
    args = parser.parse_args()
    sources = [source for folder in args.folders for source in sorted(folder.rglob(args.glob))]
    options = [f"--timeout={args.timeout}", *([f"--reproducer={args.reproducer}"] if args.reproducer else ())]
    groups, verdicts = {"No loop pipelined": [], "Some pipelined": []}, Counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        for number, config in enumerate(args.config or CONFIGS):
            clang = ["clang-22", "-w", *shlex.split(f"{CONFIGS[config]} {args.cflags}"), "-o", f"{scratch}/o"]
            for source in sources[number % args.every :: args.every]:
                if row := measure([*clang, "-c", str(source)], options):
                    record = row[3]
                    groups["Some pipelined" if record["pipelined_loops"] else "No loop pipelined"].append(row)
                    verdicts.update({record["verdict"]: 1, "loops": record["pipelined_loops"]})
                    verdicts["proved"] += record["proved_loops"]
                    if record["verdict"] != "valid":
                        print(config, source.name, record["verdict"], record["reason"][:200], file=sys.stderr)
    groups["All"] = [row for group in groups.values() for row in group]
    rows = [
        [name, len(group), ms(statistics.median(row[0] for row in group))]
        + [f"{statistics.median(row[build] / row[0] for row in group):.2f}" for build in (1, 2)]
        for name, group in groups.items()
        if group
    ]
    table(["Files", "Count", "`clang -c`", "First build adds", "Second build adds"], rows)
    print(dict(verdicts))
    for script in sorted(args.reproducer.glob("*/run.sh")) if args.reproducer else ():
        print(script.parent.name, "".join(timed([str(script)])[1].stdout.splitlines()[:1]))


if __name__ == "__main__":
    main()
