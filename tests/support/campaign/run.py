"""The soundness campaign: judges mutants of correct pairs, and challenges each verdict with concrete runs.

    python -m tests.support.campaign.run LOG_FOLDER [FOLDER...] [--minutes N] [--mutants N] [--generated N]

The seeds take turns, one mutant each, so all weigh alike whenever it stops. Run it again with the same
LOG_FOLDER to go on. Mutants that need a look are saved there.
It exits with 1 if a run contradicts a verdict, or if the validator crashes.
"""

import argparse
import hashlib
import json
import sys
import time
import traceback
from collections import Counter
from functools import cached_property, lru_cache
from itertools import chain, zip_longest
from pathlib import Path
from zlib import crc32

from tests.support import CORPUS
from tests.support.campaign.challenger import OUT_OF_FUEL, Challenger, Trial, admit, difference
from tests.support.campaign.machine import Machine, NotBuilt
from tests.support.campaign.mutants import (
    KINDS,
    Mutant,
    generated_seed,
    mutants,
    nest_seeds,
    staged_seeds,
    stored_seeds,
)
from validator import InputError, Source, parse
from validator.core.proofs import BlockProof, CutProof, NestProof, StagedProof
from validator.core.queries import RememberingSolver
from validator.core.solver import Clock
from validator.decide.decision import decide
from validator.decide.result import Result
from validator.diagnose.verdict import result_of
from validator.frontends.formats import read
from validator.frontends.problem import Problem, Reading, Unreadable
from validator.ir.cfg import lower
from validator.ir.interpreter import Input, Schedule, run
from validator.ir.link import link

FAILURES = ("wrong valid", "false alarm", "crash")
_WORST_FIRST = (*FAILURES, "missed", "unconfirmed", "invalid", "unknown", "unchallenged", "valid")
_FORMATS = ("rtl", "mir", "mlir", "triton", "asm")
RULES = ("blocks", "cuts", "if-conversion", "lemmas", "cases", "cells", "calls", "nests", "stages")
_REPLAY_FUEL = 3_000_000
_parse_original = lru_cache(maxsize=4)(parse)


def _confirmed(pair, counterexample, meeting, schedule):
    """Whether it meets the declarations, and shows a difference or that the `meeting` lines share a byte."""
    memory = {at + n: byte for at, data in counterexample.memory.items() for n, byte in enumerate(data)}
    start = Input(
        counterexample.registers, memory, counterexample.opaque, counterexample.calls, schedule=schedule
    )
    original = admit(pair, lower(pair.original, pair.widths), start, _REPLAY_FUEL)
    if original and meeting:
        touched = {line: set() for line in meeting}
        for access, address, *_ in run(pair.pipelined_cfg, start, _REPLAY_FUEL).accesses:
            touched.get(access.line, set()).update(range(address, address + access.width // 8))
        return bool(set.intersection(*touched.values()))
    return bool(original and difference(pair, Trial(start, original)))


def rules_of(proof):
    if not isinstance(proof, CutProof):
        return [{BlockProof: "blocks", NestProof: "nests", StagedProof: "stages"}[type(proof)]]
    steps = {step.rule for step in proof.steps}
    used = {
        "cuts": True,
        "if-conversion": proof.straight,
        "lemmas": any(step.lemmas for step in proof.steps),
        "cases": "cases" in steps,
        "cells": any(cut.cells for cut in proof.cuts),
        "calls": "call" in steps,
    }
    return [rule for rule in used if used[rule]]


class Judge:
    """Judges the mutants of one seed. One that no run tells apart gets only `brief` seconds."""

    def __init__(self, seed, timeout, brief, on_machine=True):
        self.seed, self.timeout, self.brief = seed, timeout, brief
        self._on_machine = on_machine and seed.format in ("mir", "asm")
        self._challengers, self._machines = [], {}

    @cached_property
    def seed_is_valid(self):
        original = self.seed.original.text
        record = self(Mutant("seed", original, self.seed.pipelined.text, original), self.timeout / 3)
        return record["outcome"] in ("valid", "wrong valid")

    def __call__(self, mutant, seconds=None):
        """The verdict, what runs showed on how many inputs, and the outcome that the two make."""
        try:
            units = self._read(mutant.original, mutant.pipelined)
            meant = units if mutant.meant == mutant.original else self._read(mutant.meant, mutant.pipelined)
            if any(isinstance(unit, Unreadable) for unit in (*units, *meant)) or len(units) != len(meant):
                return {"outcome": "refused"}
            records = [self._judge(*both, mutant, seconds) for both in zip(units, meant, strict=True)]
            return min(records, key=lambda record: _WORST_FIRST.index(record["outcome"]))
        except InputError:
            return {"outcome": "refused"}
        except Exception:
            return {"outcome": "crash", "reason": traceback.format_exc()}

    def _read(self, original, pipelined):
        first = Source(self.seed.original.name, original)
        first = _parse_original(first) if self.seed.format == "rtl" else first
        return read(first, Source(self.seed.pipelined.name, pipelined), Reading())

    def _judge(self, unit, meant, mutant, seconds):
        seen, inputs, result = None, 0, Result("valid")  # as for a function that counts as unchanged
        meeting, schedule, rules = None, Schedule(), set()
        if isinstance(unit, Problem) and isinstance(meant, Problem):
            pair = link(meant.original, meant.pipelined)
            seen, inputs = self._challenge(pair, mutant)
            seconds = seconds or (self.brief if seen in (None, OUT_OF_FUEL) else self.timeout)
            decided = decide(unit, RememberingSolver(Clock(seconds)))
            result, witness = result_of(decided), decided.witness
            proofs = [each.proof for each in decided.parts or [decided] if each.proof]
            rules = rules.union(*map(rules_of, proofs))
            if result and seen == OUT_OF_FUEL:  # A correct nest may make many idle trips.
                seen = self._challenger(pair).challenge(pair, _REPLAY_FUEL)
            schedule = witness.trial.start.schedule if witness else schedule
            meeting = witness and witness.lie and (witness.difference.line, witness.lie.other)
            result = Result("unknown", reason=unit.doubt) if result and unit.doubt else result
        record = {"verdict": result.verdict, "seen": seen, "inputs": inputs}
        if result.verdict == "valid":
            record |= {"rules": sorted(rules)} | self._run_machine_code(meant, mutant)
            wrong = seen or record.get("machine") == "differs"
            outcome = "wrong valid" if wrong else "valid" if inputs or "machine" in record else "unchallenged"
        elif result.verdict == "invalid" and self.seed.format == "triton":
            outcome = "invalid" if seen else "unconfirmed"
        elif result.verdict == "invalid":
            own = pair if unit is meant else link(unit.original, unit.pipelined)
            confirmed = _confirmed(own, result.counterexample, meeting, schedule)
            outcome = "invalid" if confirmed else "false alarm"
            if result.counterexample.rests_on_opaque:
                record |= self._run_machine_code(meant, mutant)
        else:
            outcome = "unknown" if seen in (None, OUT_OF_FUEL) else "missed"
        record["outcome"] = outcome
        return record if outcome in ("valid", "invalid") else record | {"reason": result.reason}

    def _challenge(self, pair, mutant):
        """The difference that was seen, and on how many inputs it was looked for."""
        if self.seed.format == "triton":
            from tests.support.mlir.triton_oracle import trials  # only these seeds need numpy

            return trials.difference(mutant.meant, mutant.pipelined), len(trials.trials(mutant.meant))
        challenger = self._challenger(pair)
        return challenger.challenge(pair), len(challenger.trials)

    def _challenger(self, pair):
        found = next((each for each in self._challengers if each.fits(pair)), None)
        if found is None:
            # The seed's own stays; one for changed promises is seldom needed twice.
            self._challengers[1:] = []
            self._challengers.append(found := Challenger(pair))
        return found

    def _run_machine_code(self, unit, mutant):
        """Nothing, if the code cannot be built and called."""
        if not self._on_machine:
            return {}
        key = (mutant.meant, unit.function, unit.arch)
        try:
            if key not in self._machines and isinstance(unit, Problem):
                self._machines[key] = None
                pair = link(unit.original, unit.pipelined)
                self._machines[key] = Machine(self.seed.format, pair, unit.function)
            if machine := self._machines.get(key):
                return {"machine": "differs" if machine.differs(mutant.pipelined) else "same"}
        except NotBuilt:
            pass
        return {}


def read_log(folder):
    """The last record of each mutant. A line that an interrupt cut short is left out."""
    lines = chain.from_iterable(path.read_text().splitlines() for path in sorted(folder.glob("*.jsonl")))
    records = sorted((json.loads(line) for line in lines if line.endswith("}")), key=lambda each: each["at"])
    return {record["mutant"]: record for record in records}


def _save(folder, seed, record, mutant):
    stem = folder / record["outcome"].replace(" ", "_") / f"{seed.name}.{record['mutant']}"
    stem.parent.mkdir(exist_ok=True)
    for role, text in zip(("orig", "piped"), (mutant.original, mutant.pipelined), strict=True):
        Path(f"{stem}.{role}{Path(seed.original.name).suffix}").write_text(text)


def _turns(judges, count):
    """The first mutant of each seed, then the second of each, and so on."""
    for turn in zip_longest(*[mutants(judge.seed, count) for judge in judges]):
        yield from ((judge, mutant) for judge, mutant in zip(judges, turn, strict=True) if mutant)


def campaign(seeds, options):
    """Judges each mutant that the log does not hold yet, or only those whose outcome is in `again`."""
    folder, end = options.log, time.monotonic() + 60 * options.minutes
    folder.mkdir(parents=True, exist_ok=True)
    outcomes = {name: record["outcome"] for name, record in read_log(folder).items()}
    judges = [Judge(seed, options.timeout, options.brief, not options.no_machine) for seed in seeds]
    with open(folder / f"shard{options.shard[0]}.jsonl", "a", buffering=1) as log:
        log.write("\n")
        for judge, mutant in _turns(judges, options.mutants):
            if time.monotonic() > end:
                break
            name = hashlib.sha256("\0".join(mutant[1:3]).encode()).hexdigest()[:16]
            if outcomes.get(name) not in (options.again or [None]) or not judge.seed_is_valid:
                continue
            seed, started = judge.seed, time.monotonic()
            record = {"mutant": name, "seed": seed.name, "format": seed.format, "kind": mutant.kind}
            record |= judge(mutant)
            record |= {"seconds": round(time.monotonic() - started, 4), "at": time.time()}
            outcomes[name] = record["outcome"]
            log.write(json.dumps(record) + "\n")
            doubted = record["outcome"] == "invalid" and record.get("machine") == "same"
            if doubted or record["outcome"] not in ("valid", "invalid", "refused"):
                _save(folder, seed, record, mutant)


def summary(records):
    """A table with a column for each format. Mutants that are not well formed are left out of the counts."""
    columns = {kind: [each for each in records if each["format"] == kind] for kind in _FORMATS}
    columns["all"] = list(records)
    rows = {}
    for group in columns.values():
        outcomes = Counter(each["outcome"] for each in group)
        drawn = Counter(each["seed"] for each in group).values() or [0]
        judged = [each for each in group if each["outcome"] != "refused"]
        apart = [each for each in judged if each.get("seen") not in (None, OUT_OF_FUEL)]
        caught = sum(each["verdict"] == "invalid" for each in apart)
        built = Counter((each["verdict"], each["machine"]) for each in judged if "machine" in each)
        figures = {
            "seed pairs": len({each["seed"] for each in judged}),
            "drawn from each seed": f"{min(drawn):,} to {max(drawn):,}",
            "mutants": len(judged),
            **{f"changes to {kind}": sum(each["kind"] == kind for each in judged) for kind in KINDS},
            **{v: sum(each.get("verdict") == v for each in judged) for v in ("valid", "invalid", "unknown")},
            **{f"`valid` with {r}": sum(r in each.get("rules", ()) for each in judged) for r in RULES},
            "runs against `valid`": sum(each["inputs"] for each in judged if each["outcome"] == "valid"),
            "`valid`, and run as machine code": built["valid", "same"] + built["valid", "differs"],
            **{outcome: outcomes[outcome] for outcome in (*FAILURES, "unchallenged", "unconfirmed")},
            "told apart by a run": len(apart),
            "of those, `invalid`": f"{caught / len(apart):.2%}" if apart else "-",
            "`invalid` on made-up values, and run as machine code": built["invalid", "same"]
            + built["invalid", "differs"],
            "of those, it differed": built["invalid", "differs"],
            "refused, not counted": outcomes["refused"],
            "seconds": round(sum(each["seconds"] for each in group)),
        }
        for name, figure in figures.items():
            rows.setdefault(name, []).append(figure if isinstance(figure, str) else f"{figure:,}")
    lines = [
        ["", *columns],
        ["---"] * (len(columns) + 1),
        *[[name, *figures] for name, figures in rows.items()],
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("log", type=Path)
    parser.add_argument("folders", nargs="*", default=[str(CORPUS)], help="seed pairs (default: corpus/)")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop after this long")
    parser.add_argument("--generated", type=int, default=60, help="how many random RTL seeds to add")
    parser.add_argument("--plain", action="store_true", help="add no generated nests or stages")
    parser.add_argument("--mutants", type=int, default=1000, help="of each seed, at most")
    parser.add_argument("--no-machine", action="store_true", help="run only the lifted code")
    parser.add_argument("--max-lines", type=int, default=120, help="leave out seeds with more instructions")
    parser.add_argument(
        "--timeout", type=float, default=10, help="seconds for a mutant that a run tells apart"
    )
    parser.add_argument("--brief", type=float, default=0.5, help="seconds for any other")
    parser.add_argument("--shard", type=int, nargs=2, default=(0, 1), metavar=("K", "OF"))
    parser.add_argument("--again", action="append", default=[], metavar="OUTCOME", help="judge these anew")
    parser.add_argument("--report", action="store_true", help="only sum up the log")
    options = parser.parse_args(arguments)
    if not options.report:
        stored = stored_seeds(options.folders, options.max_lines)
        seeds = [
            *stored,
            *map(generated_seed, range(options.generated)),
            *(() if options.plain else chain(nest_seeds(), staged_seeds())),
        ]
        seeds.sort(key=lambda seed: crc32(seed.name.encode()))  # so that a part of a run has every format
        shard, shards = options.shard
        campaign(seeds[shard::shards], options)
    records = read_log(options.log).values()
    print(summary(records))
    return int(any(record["outcome"] in FAILURES for record in records))


if __name__ == "__main__":
    sys.exit(main())
