"""Takes each check out of the trusted code in turn, and reports those that no test misses.

    python -m tests.support.mutate_core LOG_FILE [MODULE...]

A check is a `raise`, a `demand`, a call that must prove something, or a condition (or one part of it)
that refuses a step or permits a shortcut. The changed module is loaded in a forked process.
Run it again with the same LOG_FILE to retry only what survived. It exits with 1 if a check survives that is
not in HARMLESS, or if HARMLESS names one that is gone.
"""

import argparse
import ast
import json
import os
import resource
import signal
import sys
from collections import Counter
from importlib import import_module
from importlib.machinery import SourceFileLoader
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support import ROOT

_RULES, _PAIRS = "test_proof_rules_refuse.py", "test_near_misses_are_refused.py -k the_core"
_SHORTCUTS, _REWRITES = "test_shortcuts_are_sound.py", "test_rewrite_rules_proved.py"
_MEANINGS, _ENCODINGS = "test_operation_meanings_agree.py", "test_encodings_proved.py"
_BY_HAND, _CHECK = "test_lemmas_cases_and_cells_refuse.py", "test_check.py -k not(damaged)"
_NESTS = "test_nest_rule_refuses.py"
_FRAMES = "test_frames.py -k not(verdicts)"
_PARTS, _SPANS = "test_equal_by_parts.py", "test_spans.py"
_STAGES = ["test_stages_rule.py -k not(random)", "test_stages_rule.py -k random"]
TESTS = {
    "core/check": [_CHECK, f"{_BY_HAND} -k rewriting", _RULES, _NESTS, _STAGES[0]],
    "core/proofs": [_CHECK, f"{_BY_HAND} -k rewriting", _SPANS],
    "core/cutpoints": [f"{_BY_HAND} -k rewriting", _RULES, _CHECK, _FRAMES],
    "core/frame": [_FRAMES],
    "core/nests": [_NESTS],
    "core/instances": [_NESTS],
    "core/matching": [_NESTS],
    "core/sites": [_NESTS, "test_sites.py"],
    "ir/straighten": ["../ir/test_if_conversion.py -k random_control", "../ir/test_if_conversion.py"],
    "core/stages/rule": _STAGES,
    "core/stages/trip": _STAGES,
    "core/stages/spelling": _STAGES,
    "core/stages/guards": _STAGES,
    "core/stages/conflicts": [_STAGES[0], "test_theorem_stages.py", *_STAGES[1:]],
    "ir/analysis/trips": _STAGES,
    "core/judge": [_RULES, f"{_BY_HAND} -k cell", f"{_SHORTCUTS} -k conjuncts", _SPANS],
    "core/emitter": [_RULES],
    "core/queries": [_RULES],
    "core/polynomials": [
        f"{_ENCODINGS} -k polynomial",
        f"{_ENCODINGS} -k strides",
        f"{_ENCODINGS} -k operands",
    ],
    "core/normalise": [f"{_ENCODINGS} -k selects", f"{_SHORTCUTS} -k normalising", _SPANS],
    "core/prover": [_RULES, _PAIRS, f"{_ENCODINGS} -k memories", f"{_BY_HAND} -k rewriting", _PARTS, _SPANS],
    "core/evaluate": [_RULES, _PAIRS, f"{_MEANINGS} -k evaluates", _SPANS],
    "core/integers": [f"{_MEANINGS} -k integer", f"{_ENCODINGS} -k integer", f"{_ENCODINGS} -k laws"],
    "core/bitvectors": [
        f"{_SHORTCUTS} -k bit_vector",
        f"{_SHORTCUTS} -k guard",
        f"{_MEANINGS} -k bit_vector",
        _SPANS,
    ],
    "core/rewrite": [_REWRITES],
    "core/blocks": [_PAIRS],
    "core/memory": [_RULES, _PAIRS, f"{_SHORTCUTS} -k memory", "../ir/test_label_index.py"],
    "core/ranges": [f"{_SHORTCUTS} -k ranges"],
    "core/terms": [
        _REWRITES,
        f"{_ENCODINGS} -k widened",
        _RULES,
        f"{_MEANINGS} -k select",
        f"{_MEANINGS} -k nested",
    ],
    "ir/analysis/inevitable": ["../ir/test_inevitable_stores.py"],
    "ir/analysis/liveness": ["../ir/test_liveness.py", _PAIRS, "../frontends/passes"],
    "ir/analysis/provenance": ["../ir/test_claims.py -k subtracted", _PAIRS],
}
"""The tests under tests/core that must notice a change to each module."""
HARMLESS = {
    "it only saves work": [
        "core/stages/conflicts.add: (label, is_store) not in",
        "core/blocks._needed: len(after)",
        "core/blocks.__init__: alone",
        "core/stages/trip.run: way != NEVER",
        "core/stages/trip.held: guard == NEVER",
        "core/stages/trip.held: len(values)",
        "core/stages/guards.of: term in",
        "core/stages/guards.of: each",
        "core/stages/guards._choose: key not in",
        "core/stages/guards._choose: len(self._choices)",
        "core/stages/guards._choose: raise",
        "core/stages/conflicts.in_later_trips: touch.base not in",
        "core/stages/conflicts._after_moving: array.lanes",
        "core/judge.denial: reads_stores",
        "core/prover._congruent: depth",
        "core/prover._congruent: a.op in ('var'",
        "ir/analysis/inevitable.inevitable_stores: stores",
        "core/instances.holds: part not in facts",
        "core/matching._same: key not in",
        "core/matching._compare: args == theirs.args",
        "core/matching._compare: OPERATIONS.get(",
        "core/matching._open_choice: term not in",
        "core/matching._open_choice: part not in",
        "core/matching._open_choice: each in",
        "core/matching._chosen: self._open_choice(each)",
        "core/matching._chosen: args == part.args",
        "core/matching.points_storing: store.value.op",
        "core/sites.is_data: term not in",
        "core/sites.is_data: part not in",
        "core/sites._block: cause is not",
        "core/sites._loop: len(leaving)",
        "core/check._check_blocks: judge is not prover",
        "core/queries.check: key not in",
        "core/normalise._load: len(kept)",
        "core/polynomials.multiplied_out: depth",
        "core/polynomials.multiplied_out: len(",
        "ir/analysis/provenance._run: may",
        "core/cutpoints._learn: new",
        "core/cutpoints.run: side == ORIGINAL",
        "core/cutpoints.follow: visit.condition is not None",
        "core/blocks.__init__: count in",
        "core/judge.conjuncts: bit.value",
        "core/prover.holds: claim.op == 'const'",
        "core/prover.holds: denial in known.facts",
        "core/prover.holds: len(few)",
        "core/prover.variables:",
        "core/prover.impossible: key not in",
        "core/judge.alias_facts: other is not store",
        "core/prover._apart: promising",
        "core/check._check_nests: judge is not prover",
        "core/evaluate._access: block_run is None",
        "core/prover._guarded_alike: guarded",
        "ir/analysis/provenance.__init__: cells",
        "core/evaluate.address: key not in",
        "core/memory.store: old",
        "core/memory.built: twin is not",
        "core/memory.add: first != tag",
        "core/memory._view: other != tag",
        "core/prover.obvious: claim in facts",
        "core/ranges._where: depth",
        "ir/analysis/provenance.label_accesses: (must, may) not in",
        "core/terms.const: term is None",
        "core/terms.node: term is None",
        "core/terms.apply: term is None",
        "core/terms.plus: amount",
        "core/terms.times: factor",
        "core/terms.extract: low",
        "core/terms.linear: term not in",
        "core/terms.linear: factor",
        "core/terms.canonical: base not in",
        "core/terms.substitute: term.serial >",
        "core/terms.substitute: t.serial >",
        "core/terms.subterms: arg not in",
        "core/integers._define:",
        "core/integers._wrap: key not in",
        "core/integers._truth: bit not in",
        "core/integers._by_constant: start",
        "ir/analysis/provenance._run: origins !=",
        "core/frame.unsettled:",
        "core/cutpoints._visit: woken",
        "core/memory._candidates: left & apart",
    ],
    "it only chooses among sound ways, or among true facts": [
        "core/proofs._tag: each",
        "core/stages/conflicts._near: fresh & apart",
        "core/stages/conflicts._near: own.is_store",
        "core/stages/rule._with_arms:",
        "core/stages/trip._compute: is_test",
        "core/stages/trip._compute: all(",
        "core/judge.alias_facts: bytewise",
        "core/prover._congruent: a.width",
        "core/prover._is_counted_choice:",
        "core/integers._translate: self._products",
        "core/bitvectors.is_costly:",
        "core/bitvectors.script: is_costly",
        "core/instances._distance:",
        "core/instances._meet: part.op in",
        "core/matching._compare: self._is_data(ours)",
        "core/matching._compare: unfolded",
        "core/matching._compare: b in self.links",
        "core/matching._compare: self._is_data(theirs)",
        "core/matching._compare: proved or not any(",
        "core/nests._by_version:",
        "core/polynomials.by_strides: strides",
        "core/matching.points_storing: part.op in",
        "core/sites._finished: self.is_data(each)",
        "core/sites._choice: self.is_data(a)",
        "core/sites._choice: width == 1",
        "core/sites._solve: variable in needed",
        "core/sites._trips:",
        "core/polynomials.by_strides: len(each)",
        "core/polynomials.by_strides: is_stride",
        "core/emitter.by_z3:",
        "core/queries.only_counts:",
        "core/queries.impossible_in_integers:",
        "core/queries.impossible_in_bits: any(",
        "core/prover.impossible: counting",
        "core/prover._unproved_part: self.budget.thorough",
        "core/prover._unproved_part: _is_variable",
        "core/prover._is_variable:",
        "core/prover.require_same_memory: self.budget.thorough",
        "core/prover.require_covered: promising",
        "core/prover.impossible: thorough",
        "core/judge.overlap: 'span'",
        "ir/straighten.spell_out_guards: self.widths",
        "ir/straighten.absorb: bool(",
        "ir/straighten._is_arm: nest",
        "ir/straighten._stays:",
        "ir/straighten._convert: len(set(",
        "ir/straighten._convert: condition",
        "core/blocks._first_labels: access.guard",
        "core/prover.related:",
        "core/prover.unknowns:",
        "core/prover._thinned:",
        "core/prover.is_beyond_arithmetic:",
        "core/cutpoints.__init__: f.args[1].op",
        "core/blocks.__init__: not self._check(",
        "core/rewrite._add: x is not a",
        "core/prover.require_contradiction: fact not in group",
        "core/prover.require_same_memory: any(",
        "core/prover.require_same_memory: raise",
        "core/prover.require_covered: raise",
        "core/prover._stored_apart: len(",
        "core/normalise._store: _rank",
        "core/ranges.implies: atom.op",
        "core/ranges.implies: order",
        "core/ranges.proves: self._order",
        "core/rewrite._counts_conditions:",
        "core/rewrite._eq: x.serial",
        "core/rewrite._trunc: low #2",
        "core/rewrite._shift_right: offset %",
        "core/terms.linear: is_sum",
        "core/terms.canonical: base is None or",
        "core/integers._constant:",
        "core/integers._sum: len(texts)",
        "core/integers._wrap: last - first >",
        "core/integers._narrow:",
        "core/integers._number: number is None",
        "core/integers._number: self._depth",
        "core/integers._translate: is_sum",
        "core/integers._translate: base is not",
        "core/integers._by_constant: len(fields)",
        "core/integers._formula: self._depth",
    ],
    "another check, or the types, already say so": [
        "core/stages/rule._check_exits: is_temporary(name)",
        "core/stages/rule._use: reader and",
        "core/stages/rule._use: raise Open(UpToDate",
        "core/stages/spelling.settled: stays(",
        "core/prover._unproved_part: a.width == MEMORY",
        "core/bitvectors.guard_of: old.op",
        "core/prover._interleaved: 'span'",
        "core/normalise._whole_or_apart: 'span'",
        "core/judge.require_made: other.address.width",
        "core/sites._block: isinstance(cause",
        "core/matching._compare: a is not None #2",
        "core/matching._compare: b is not None #2",
        "ir/straighten._convert: source.condition",
        "ir/straighten._guard: isinstance(operand",
        "ir/straighten._guard: isinstance(base",
        "core/cutpoints._no_faults: isinstance",
        "ir/analysis/liveness.__contains__: isinstance",
        "core/cutpoints._memory_at:",
        "core/judge.alias_facts: tag",
        "core/prover._apart: tag",
        "core/prover.memory_terms: a.first",
        "core/memory._view: view is None",
        "core/rewrite._mul: base is not None",
        "core/evaluate.run: isinstance(instruction, (Load",
        "core/memory.term: self.terms.rewriting",
        "core/ranges._differ_in_low_bits: by.op",
        "core/ranges._differ_in_low_bits: whole.width",
        "core/ranges._first_order: order.op",
        "core/ranges._first_order: {split",
        "core/ranges._where: bit.args[0].width",
        "core/prover.memory_terms: tags",
        "core/rewrite._eq: a.op == 'select'",
        "core/rewrite._trunc: base is not None",
        "core/terms._rewrite: first.op == 'const'",
    ],
    "it is for display": ["core/terms.__repr__:", "core/cutpoints.follow: way"],
    "without it the core is stricter": [
        "core/stages/trip._loop: number ==",
        "core/stages/conflicts.__init__: self.again",
        "core/instances.holds: proved",
        "core/ranges._compared: closed",
        "core/bitvectors.script: args",
        "core/judge.equal: any(",
        "core/ranges._arc: length",
    ],
}
"""The starts of the names of checks without which nothing false can be proved, by the reason why."""
_MISREAD = (
    "core/prover._unproved_part: a is b",
    "core/prover._unproved_part: a.width != ",
    "core/prover._unproved_part: proved",
    "core/prover._unproved_part: values and",
    "core/prover.require_covered: missing",
    "core/memory.store: base is not self.base",
    "core/memory.load: base is not self.base",
    "core/normalise._load: not apart(",
    "core/judge.equal: firsts",
    "core/prover.memory_terms: not tags or",
    "core/memory._view: view is None or",
    "core/ranges.implies: found is None or",
    "core/cutpoints.fold: term.serial >= oldest or",
)
"""Conditions at which `_refuses` takes the wrong branch for the strict one."""
_PROVING = ("require", "_require", "_agree", "_same_observed", "_check", "check")


class Mutant(NamedTuple):
    name: str
    line: int
    source: str


def _proves(node):
    called = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and node.value.func
    return getattr(called, "attr", "").startswith(_PROVING)


def _refuses(node):
    """Whether a branch is the strict one: it raises, skips, answers no, or asks for a proof."""
    if _proves(node):
        return True
    if isinstance(node, ast.Return):
        return _refuses(node.value)
    if isinstance(node, ast.List):
        return not node.elts
    return isinstance(node, (ast.Raise, ast.Continue, ast.Break)) or (
        isinstance(node, ast.Constant) and node.value in (None, False)
    )


def _parts(test, lenient):
    """The parts of a condition, each with the constant that makes the whole more often `lenient`."""
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return _parts(test.operand, not lenient)
    if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) == lenient:
        return [part for value in test.values for part in _parts(value, lenient)]
    return [(test, lenient)]


def _checks(node, place):
    """Each piece of the node to take out, and what to put in its place."""
    if isinstance(node, ast.Raise) or _proves(node):
        return [(node, "pass")]
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "demand":
        return _parts(node.args[0], True)
    tests = []
    if isinstance(node, (ast.If, ast.IfExp)):
        tests = [(node.test, _refuses(node.body[-1] if isinstance(node, ast.If) else node.body))]
    elif isinstance(node, ast.match_case) and node.guard:
        tests = [(node.guard, False)]
    elif isinstance(node, ast.Dict) and place.endswith("._is_typed"):
        tests = [(value, False) for value in node.values]
    elif isinstance(node, ast.comprehension):
        tests = [(test, False) for test in node.ifs]
    elif isinstance(node, ast.Return) and isinstance(node.value, (ast.BoolOp, ast.Compare)):
        tests = [(node.value, False)]
    return [
        part
        for test, strict in tests
        for part in _parts(test, strict == f"{place}: {ast.unparse(test)}".startswith(_MISREAD))
    ]


def _functions(node):
    for child in ast.iter_child_nodes(node):
        yield from [child] if isinstance(child, ast.FunctionDef) else _functions(child)


def mutants(module):
    source = (ROOT / "validator" / f"{module}.py").read_bytes()
    lines, seen = source.splitlines(keepends=True), Counter()
    for function in _functions(ast.parse(source)):
        place = f"{module}.{function.name}"
        for node, replacement in chain(*[_checks(each, place) for each in ast.walk(function)]):
            start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
            end = sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset
            name = f"{place}: {ast.unparse(node)[:60].strip()}"
            seen[name] += 1
            changed = source[:start] + str(replacement).encode() + source[end:]
            yield Mutant(name + f" #{seen[name]}" * (seen[name] > 1), node.lineno, changed.decode())


def passing_seconds(module, source, limit):
    """Runs the module's tests in a child that imports `source` in its place. None if they fail or hang."""
    if child := os.fork():
        _, status, usage = os.wait4(child, 0)
        return None if status else usage.ru_utime
    status = 1
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, limit)
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        target, get_code = ROOT / "validator" / f"{module}.py", SourceFileLoader.get_code

        def changed_code(loader, name):
            return (
                compile(source, loader.path, "exec")
                if Path(loader.path) == target
                else get_code(loader, name)
            )

        SourceFileLoader.get_code = changed_code
        os.chdir(ROOT / "tests" / "core")
        quiet = ["-x", "--tb=no", "--assert=plain", "-p", "no:cacheprovider"]
        status = any(pytest.main([*quiet, *tests.split()]) for tests in TESTS[module])
    finally:
        os._exit(status)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("log", type=Path)
    parser.add_argument("modules", nargs="*", default=list(TESTS), help=", ".join(TESTS))
    options = parser.parse_args()
    sys.path.insert(0, str(ROOT))
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for slow_to_import in ("z3", "lark"):
        import_module(slow_to_import)
    lines = options.log.read_text().splitlines() if options.log.exists() else []
    killed, counts = set(map(json.loads, lines)), Counter()
    with open(options.log, "a", buffering=1) as log:
        for module in options.modules:
            usual = passing_seconds(module, (ROOT / "validator" / f"{module}.py").read_text(), 600)
            if not usual:
                sys.exit(f"the tests of {module} fail with nothing taken out")
            found = list(mutants(module))
            for start in chain(*HARMLESS.values()):
                if start.startswith(f"{module}.") and not any(each.name.startswith(start) for each in found):
                    counts["stale"] += 1
                    print(f"no check is named {start}", flush=True)
            for mutant in found:
                if mutant.name.startswith(tuple(chain(*HARMLESS.values()))):
                    counts["harmless"] += 1
                elif mutant.name not in killed and passing_seconds(module, mutant.source, 2 * usual + 1):
                    counts["survived"] += 1
                    print(f"line {mutant.line}: {mutant.name}", flush=True)
                else:
                    counts["killed"] += 1
                    log.write(json.dumps(mutant.name) + "\n" if mutant.name not in killed else "")
    print(f"{counts.total() - counts['stale']} checks:", dict(counts))
    return int(counts["survived"] + counts["stale"] > 0)


if __name__ == "__main__":
    sys.exit(main())
