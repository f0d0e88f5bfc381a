"""Damages each kind of file that we read. A traceback, a hang or an error with no place is a fault.

python -m tests.support.fuzz [KIND...] --count 1000 --seed 1 [--keep FOLDER]
"""

import argparse
import io
import json
import re
import signal
import tempfile
import traceback
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from random import Random

from tests.support import CORPUS, ROOT
from tests.support.commands import ORIGINAL
from validator import InputError, Source, find_pairs, validate
from validator.cli.cc_reports import _report_on_project
from validator.cli.settings import parse_settings
from validator.compiler.database import commands_in
from validator.compiler.records import plain_record
from validator.core.clock import Clock, OutOfTime
from validator.core.solver import Solver
from validator.decide.recheck import recheck
from validator.frontends.dumps import pairs_in
from validator.frontends.formats import read
from validator.frontends.problem import Reading
from validator.report import text as report
from validator.scheduler.api import pipeline
from validator.scheduler.machine import parse_machine

HANG_SECONDS, BRIEF_SECONDS, LONGEST_SEED = 10, 0.2, 12_000
_TOKEN = re.compile(r'"[^"\n]*"|[%$@#!^.]?\w[\w.$]*|\s+|.', re.DOTALL)
_NUMBERS = ("0", "1", "-1", "3", "65", "2147483648", "18446744073709551616", "0x", "08", "1e999", "9" * 5000)
_ODD = (
    *"()[]{}<>,:;=*\"'\\#%@!-\n\t\f\x1b\x85\u2028²٣é",
    *("null", "true", "nan", "[]", "{}", '""', "[[1]]", '"\\u0000"', '"\\ud800"', "1.5", "x" * 5000),
    *[opener * 3000 + closer * 3000 for opener, closer in ("()", "[]", "{}", "<>", "-1")],
)
_OF_THE_WHOLE_FILE = re.compile(
    "the file (has no|is empty)|there is no (code|function)|no pipeliner ran|has no compilation"
    "|nests too deeply|not the manifest|manifest lacks|knows format"
)


def damage(random, text, focus=""):
    """One to three changes of tokens or lines. Most are in a line that has the `focus`."""
    for _ in range(random.choice((1, 1, 2, 3))):
        lines = text.splitlines(keepends=True) or [""]
        near = [number for number, line in enumerate(lines) if focus in line and random.random() < 0.9]
        at = random.choice(near or range(len(lines)))
        tokens, draw = _TOKEN.findall(lines[at]) or [""], random.random()
        spot = random.choice([n for n, token in enumerate(tokens) if token.strip()] or [0])
        other = random.choice(_TOKEN.findall(random.choice(lines[max(at - 9, 0) : at + 9])) or [""])
        if draw < 0.2 and (numbers := list(re.finditer(r"\d+", lines[at]))):
            found = random.choice(numbers)
            tokens = [lines[at][: found.start()], random.choice(_NUMBERS), lines[at][found.end() :]]
        elif draw < 0.65:
            new = random.choice((other, other, random.choice(_ODD)))
            tokens[spot] = random.choice((new, new, new + tokens[spot], f"{tokens[spot]} {new}"))
        elif draw < 0.85:
            del tokens[spot : spot + random.choice((1, 1, 2, 4, 99))]
        elif draw < 0.98:
            tokens = random.choice(([], tokens * 2, [random.choice(lines), *tokens]))
        else:
            del lines[at + 1 :], tokens[spot:]
        lines[at] = "".join(tokens)
        text = "".join(lines)
    return text


# Each kind gives a list of (file name, text, function of a damaged copy's path).


def _check_pair(pair, side, path):
    pair = [Source.read(path) if number == side else each for number, each in enumerate(pair)]
    read(*pair, Reading())
    if len(pair[side].text) % 4 == 0:  # What is read must not trip the later layers. A sample is enough.
        result = validate(*pair, timeout=BRIEF_SECONDS)
        report.plain(report.result_lines(result)), json.dumps(result.to_json())
        if result.error:
            raise result.error


def _pairs(folder, scratch=None, holding=""):
    pairs = [list(map(Source.read, pair)) for pair in find_pairs([str(CORPUS / folder)])]
    return [
        (Path(source.name).name, source.text, partial(_check_pair, pair, side))
        for pair in pairs
        for side, source in enumerate(pair)
        if len(source.text) < LONGEST_SEED and holding in source.text
    ]


def _declarations(scratch):
    return [
        seed for folder in ("asm", "mir", "mlir", "triton") for seed in _pairs(folder, holding="validate:")
    ]


def triton_log(before, after):
    dumps = {"tritongpu-assign-latencies": before, "tritongpu-pipeline": before, "canonicalize": after}
    header = "// -----// IR Dump Before Pass: {}{{num-stages=2}} ('builtin.module' operation) //----- //\n"
    return "".join(header.format(name) + text + "\nsomething else\n" for name, text in dumps.items())


def _logs(scratch):
    texts = [(CORPUS / "triton" / f"softmax_sm80_s2.{side}.mlir").read_text() for side in ("before", "after")]
    texts = [
        re.sub(r"(?m)(tt\.store.*)", r"\1 loc(#loc1)", each) + '#loc1 = loc("k.py":3:4)\n' for each in texts
    ]

    def check(path):
        for pair in pairs_in(Source.read(path)):
            read(*pair, Reading())

    return [("dump.log", triton_log(*texts), check)]


def _machines(scratch):
    def check(path):
        machine = parse_machine(Source.read(path))
        pipeline(ORIGINAL, machine, search_seconds=BRIEF_SECONDS, timeout=BRIEF_SECONDS)

    paths = sorted((ROOT / "validator" / "scheduler" / "machines").glob("*.toml"))
    return [(path.name, path.read_text(), check) for path in paths]


def _settings(scratch):
    def check(path):
        settings = parse_settings(Source.read(path))
        list(find_pairs([str(scratch)], pairing=settings.pairing()))
        settings.disclosure(str(scratch / "kernels" / "ntt_a.S"), str(scratch / "opt" / "ntt_a.S"))

    pages = "".join(path.read_text() for path in sorted((ROOT / "docs").glob("*.md")))
    examples = [each for each in re.findall(r"(?s)```toml\n(.*?)```", pages) if "tool.pipeline-" in each]
    examples += [(ROOT / "docs" / "examples" / "mlkem-native.toml").read_text()]
    return [("pyproject.toml", each, check) for each in examples]


def _manifests(scratch):
    def check(path):  # No script is solved, since only the manifest is on trial.
        recheck(path.parent, Solver(Clock(BRIEF_SECONDS)), lambda *_: "unsat")

    seeds = []
    for name in ("rtl/dlx", "rtl/shapes/kernel_only_pred", "rtl/nests/interchanged"):
        folder = scratch / Path(name).name
        assert validate(*[CORPUS / f"{name}.{side}.rtl" for side in ("orig", "piped")], certificate=folder)
        manifest = json.loads((folder / "manifest.json").read_text())
        seeds.append(
            (
                f"{folder.name}/manifest.json",
                json.dumps(manifest).replace("], [", "],\n[").replace(', "', ',\n"'),
                check,
            )
        )
    return seeds


def _databases(scratch):
    entry = {"directory": "build", "file": "a.c"}
    entries = [entry | {"command": "clang -O2 -c 'a.c'"}, entry | {"arguments": ["clang", "-c", "a.c"]}]
    return [("compile_commands.json", json.dumps(entries, indent=1), lambda path: commands_in(str(path)))]


def _build_logs(scratch):
    def check(path):
        with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")), redirect_stderr(io.StringIO()):
            _report_on_project(
                {"summary": str(path), "junit": str(scratch / "junit.xml")},
            )

    wrong = plain_record("b.c", "invalid", "it differs") | {"report": [[["line 3", "bold"]]], "output": "b.o"}
    records = plain_record("a.c", "valid", "", "ran") | {"pipelined_loops": 1, "proved_loops": 1}, wrong
    return [("build.log", "".join(json.dumps(each) + "\n" for each in records), check)]


KINDS = {
    **{folder: partial(_pairs, folder) for folder in ("rtl", "threads", "mir", "mlir", "triton", "asm")},
    "declarations": _declarations,
    "triton-log": _logs,
    "machine": _machines,
    "settings": _settings,
    "manifest": _manifests,
    "database": _databases,
    "build-log": _build_logs,
}


class _Hang(BaseException):
    pass


def _hang(*_):
    raise _Hang


def outcome_of(check, path):
    """`read`, `refused`, or what the fault is."""
    earlier = signal.signal(signal.SIGVTALRM, _hang)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
    try:
        check(path)
    except InputError as error:
        if error.file and error.cause and (error.line or _OF_THE_WHOLE_FILE.search(error.cause)):
            return "refused"
        return f"no place: {re.sub(r'`.*`|[0-9]+', '_', error.cause)[:100]}"
    except OutOfTime:
        pass
    except (Exception, _Hang) as error:
        frames = reversed(traceback.extract_tb(error.__traceback__))
        frame = max(frames, key=lambda each: each.filename.startswith(str(ROOT / "validator")))
        return f"{type(error).__name__} in {frame.name}, {Path(frame.filename).name}:{frame.lineno}"
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
    return "read"


def fuzz(kind, count, seed):
    """Yields each damaged file's name and text, with its outcome."""
    random = Random(f"{kind} {seed}")
    with tempfile.TemporaryDirectory() as scratch:
        seeds = KINDS[kind](Path(scratch))
        for name, text, check in seeds[:3]:  # or else all that follows is refused for one reason
            Path(scratch, name).write_text(text, encoding="utf-8")
            assert outcome_of(check, Path(scratch, name)) == "read", name
        for _ in range(count):
            name, text, check = random.choice(seeds)
            text = damage(random, text, {"declarations": "validate:"}.get(kind, ""))
            (path := Path(scratch, name)).write_text(text, encoding="utf-8")
            yield name, text, outcome_of(check, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS), metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("--count", type=int, default=1000, help="of each kind")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a folder for the first file with each fault")
    args, failed = parser.parse_args(), False
    for kind in args.kinds:
        counts = Counter()
        for number, (name, text, outcome) in enumerate(fuzz(kind, args.count, args.seed)):
            counts[outcome] += 1
            if outcome not in ("read", "refused") and counts[outcome] == 1:
                print(f"{kind} {number} {name}: {outcome}", flush=True)
                if args.keep:
                    args.keep.mkdir(exist_ok=True)
                    (args.keep / f"{kind}.{number}.{Path(name).name}").write_text(text, encoding="utf-8")
        faults = args.count - counts["read"] - counts["refused"]
        print(f"{kind}: {counts['read']} read, {counts['refused']} refused, {faults} faults", flush=True)
        failed |= bool(faults)
    return failed


if __name__ == "__main__":
    raise SystemExit(main())
