"""Validate what LLVM's pipeliner does to whole C libraries, and print Markdown tables.

Usage: projects.py --cache DIR [--config NAME]... [--every N] [--cflags FLAGS] FOLDER...

Each C file is compiled by clang-22 to an object, and to the MIR just before and just after the pipeliner. The
MIR and the time of the compilation stay in DIR/CONFIG, so a second run only checks. A function is *changed*
if the pipeliner did more to it than to move `killed` and `dead`. Times are CPU time, z3's included.
"""

from __future__ import annotations

import argparse
import json
import re
import shlex
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import ms, table, timed

HEXAGON = "--target=hexagon -mcpu=hexagonv67 -G0 -O2"
AARCH64 = "--target=aarch64-none-elf -O3 -mllvm -aarch64-enable-pipeliner"
RISCV = "--target=riscv64-none-elf -mtune=sifive-p670 -O3 -mllvm -riscv-enable-pipeliner"
PIPELINE_M55 = "-Xclang -target-feature -Xclang +use-mipipeliner"
CONFIGS = {
    "hexagon": HEXAGON,
    "hvx": f"{HEXAGON} -mhvx -mhvx-length=128b -fvectorize -mllvm -hexagon-autohvx",
    "aarch64": f"{AARCH64} -mcpu=neoverse-n1",
    "sve": f"{AARCH64} -mcpu=neoverse-v1",
    "ppc64le": "--target=powerpc64le-none-elf -mcpu=pwr9 -O2 -mllvm -ppc-enable-pipeliner",
    "riscv64": f"{RISCV} -march=rv64gc",
    "rvv": f"{RISCV} -march=rv64gcv",
    "m7": "--target=thumbv7em-none-eabihf -mcpu=cortex-m7 -O3",
    "m55": f"--target=thumbv8.1m.main-none-eabihf -mcpu=cortex-m55 -O3 {PIPELINE_M55}",
}
VALIDATE = Path(sys.executable).with_name("validate")


class Checked(NamedTuple):
    """One file in one configuration."""

    name: str
    compiling: float
    checking: float
    changed: dict[str, tuple[str, str]]
    """Each changed function's verdict and reason."""
    others_undecided: int


def compile_once(source: Path, flags: list[str], stem: Path) -> float | None:
    """The seconds of `clang -c`, or None if the file does not compile."""
    record = Path(f"{stem}.json")
    if not record.exists():
        clang = ["clang-22", "-w", *flags, str(source)]
        seconds, done = timed([*clang, "-c", "-o", "/dev/null"])
        for when in ("before", "after") if not done.returncode else ():
            stop = ["-S", "-mllvm", f"-stop-{when}=pipeliner", "-o", f"{stem}.{when}.mir"]
            subprocess.run([*clang, *stop], check=True)
        record.write_text(
            json.dumps({"seconds": None if done.returncode else seconds, "errors": done.stderr})
        )
    found: float | None = json.loads(record.read_text())["seconds"]
    return found


def bodies(path: str) -> dict[str, str]:
    text = re.sub(r"\b(?:killed|dead) ", "", Path(path).read_text())
    return dict(re.findall(r"^name: +(\S+)$.*?^body:(.*?)^\.\.\.$", text, re.MULTILINE | re.DOTALL))


def check(stem: Path, compiling: float, timeout: str) -> Checked | None:
    """None if the file has no function."""
    pair = [f"{stem}.{when}.mir" for when in ("before", "after")]
    before, after = map(bodies, pair)
    if not before:
        return None
    seconds, done = timed([str(VALIDATE), *pair, "--json", "--timeout", timeout])
    whole = json.loads(done.stdout)
    results = {each.get("function"): each for each in whole.get("functions") or [whole]}
    verdicts = {
        name: (results.get(name, whole)["verdict"], results.get(name, whole).get("reason", ""))
        for name in before
    }
    changed = {name: verdicts.pop(name) for name in before if before[name] != after[name]}
    others = sum(verdict != "valid" for verdict, _ in verdicts.values())
    return Checked(stem.name, compiling, seconds, changed, others)


def summary(name: str, files: list[Checked]) -> list[object]:
    verdicts = Counter(verdict for each in files for verdict, _ in each.changed.values())
    decided, changed = verdicts["valid"] + verdicts["invalid"], verdicts.total()
    ratios = [
        f"{statistics.median(each.checking / each.compiling for each in some):.2f}" if some else ""
        for some in (files, [each for each in files if each.changed])
    ]
    return [
        *(name, len(files), changed, verdicts["valid"], verdicts["invalid"]),
        f"{decided / changed:.1%}" if changed else "",
        sum(each.others_undecided for each in files),
        ms(statistics.median(each.compiling for each in files)),
        ms(statistics.median(each.checking for each in files)),
        *ratios,
    ]


def report(results: dict[str, list[Checked]]) -> None:
    head = ["Configuration", "Files", "Changed functions", "`valid`", "`invalid`", "Decided"]
    head += ["Others not `valid`", "`clang -c`, median", "`validate`, median"]
    head += ["Ratio, median", "Ratio, in files with a changed function"]
    everything = [each for files in results.values() for each in files]
    table(head, [summary(*each) for each in (results | {"all": everything}).items() if each[1]])
    rest = [
        (config, each.name, function, verdict, reason.replace("|", "/"))
        for config, files in results.items()
        for each in files
        for function, (verdict, reason) in each.changed.items()
        if verdict != "valid"
    ]
    table(["Configuration", "File", "Function", "Verdict", "Reason"], rest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, help="folders of C, or C files")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--config", action="append", choices=CONFIGS, help="all by default")
    parser.add_argument("--cflags", default="", help="such as the include flags")
    parser.add_argument("--glob", default="*.c", help="which files of the folders")
    parser.add_argument("--every", type=int, default=1, help="take every Nth file of each folder")
    parser.add_argument("--timeout", default="60", help="for each file")
    parser.add_argument("--compile-only", action="store_true")
    options = parser.parse_args()
    sources = [
        source
        for folder in options.folders
        for source in (sorted(folder.rglob(options.glob))[:: options.every] if folder.is_dir() else [folder])
    ]
    if repeated := [name for name, count in Counter(each.stem for each in sources).items() if count > 1]:
        sys.exit(f"two files are called {repeated[0]}.c; give each library a run and a cache of its own")
    results: dict[str, list[Checked]] = {config: [] for config in options.config or CONFIGS}
    for config, files in results.items():
        (options.cache / config).mkdir(parents=True, exist_ok=True)
        for source in sources:
            stem = options.cache / config / source.stem
            compiling = compile_once(source, shlex.split(f"{CONFIGS[config]} {options.cflags}"), stem)
            if compiling is None:
                print(f"{config}: {source} does not compile; see {stem}.json", file=sys.stderr)
            elif not options.compile_only:
                files += filter(None, [check(stem, compiling, options.timeout)])
    if not options.compile_only:
        report(results)


if __name__ == "__main__":
    main()
