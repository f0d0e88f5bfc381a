"""Takes each check out of the trusted code in turn, and reports those that no test misses.

    python benchmarks/mutate_core.py LOG_FILE [MODULE...]

A check is a `raise`, a call that must prove something, or a condition (or one part of it) that refuses a
step or permits a shortcut. The changed module is loaded in a forked process; no file is changed.
Run it again with the same LOG_FILE to retry only what survived. It exits with 1 if a check survives that is
not in HARMLESS.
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

ROOT = Path(__file__).resolve().parent.parent
_RULES, _PAIRS = "test_proof_rules_refuse.py", "test_near_misses_are_refused.py -k the_core"
_SHORTCUTS, _REWRITES = "test_shortcuts_are_sound.py", "test_rewrite_rules_proved.py"
TESTS = {
    "core/blocks": [_PAIRS],
    "core/cutpoints": [_RULES],
    "core/prover": [_RULES, _PAIRS, f"{_SHORTCUTS} -k conjuncts"],
    "core/evaluate": [_PAIRS, _RULES, "test_operation_meanings_agree.py -k evaluates"],
    "core/memory": [_RULES, _PAIRS, f"{_SHORTCUTS} -k memory"],
    "core/normalise": [f"{_SHORTCUTS} -k normalising"],
    "core/ranges": [f"{_SHORTCUTS} -k ranges"],
    "core/rewrite": [_REWRITES],
    "core/terms": [_REWRITES],
    "core/integers": ["test_operation_meanings_agree.py -k integer"],
    "ir/liveness": [_PAIRS],
    "ir/provenance": [_PAIRS],
}
"""The tests under tests/verified that must notice a change to each module."""
HARMLESS = {
    "it only saves work": [
        "core/cutpoints._learn: new",
        "core/cutpoints.run: side == ORIGINAL",
        "core/cutpoints.follow: visit.condition is not None",
        "core/blocks.__init__: count in",
        "core/blocks.__init__: self.results['1'] is None",
        "core/prover.conjuncts: bit.value",
        "core/prover.holds: claim.op == 'const'",
        "core/prover.holds: denial in known.facts",
        "core/prover.holds: len(few)",
        "core/prover.variables:",
        "core/prover.impossible: key not in",
        "core/prover.alias_facts: other is not store",
        "core/prover._apart: self.variables(claim)",
        "core/evaluate._address: key not in",
        "core/memory.store: old",
        "core/memory.built: twin is not",
        "core/memory.add: first != tag",
        "core/memory._view: other is not tag",
        "core/prover.obvious: claim in facts",
        "core/prover.obvious: self.terms.negate(claim) not in facts",
        "core/cutpoints.fold: term.serial >= oldest or",
        "core/blocks._require_labels: not (terms.rewriting and",
        "core/ranges._where: depth",
        "ir/provenance.label_accesses: (must, may) not in",
    ],
    "it only chooses among sound ways, or among true facts": [
        "core/blocks._guess_labels: access.guard",
        "core/prover.related:",
        "core/prover.unknowns:",
        "core/prover._thinned:",
        "core/prover._ask: self.terms.rewriting",
        "core/prover._ask: any(",
        "core/prover._ask: counting",
        "core/prover._ask: not self.thorough",
        "core/prover._ask: status == 'sat'",
        "core/prover._is_beyond_arithmetic:",
        "core/prover._require_of_solver: on_stores",
        "core/prover.require_equal: terms.rewriting #4",
        "core/prover._require_covered: terms.rewriting #2",
        "core/cutpoints.__init__: f.args[1].op",
        "core/blocks.__init__: not self._check(",
        "core/blocks.__init__: not like",
        "core/ranges._where: bit.op in ('and', 'or')",
        "core/rewrite._add: x is not a",
        "core/rewrite._add: y is not b",
        "core/prover.require_contradiction: fact not in group",
        "core/prover.require_equal: a.width != MEMORY",
        "core/prover.require_equal: self.thorough",
        "core/prover.require_equal: known.facts",
        "core/prover.require_equal: all(",
        "core/prover.require_same_memory: self.t",
        "core/prover.require_same_memory: any(",
        "core/prover.require_same_memory: raise",
        "core/prover._require_covered: not self.thorough",
        "core/prover._require_covered: raise",
        "core/prover._require_of_solver: any(",
        "core/prover._stored_apart: len(",
        "core/prover.require_equal: a.width == MEMORY",
        "core/normalise._store: _rank",
        "core/ranges.implies: atom.op",
        "core/ranges.implies: order",
        "core/ranges.proves: self._order",
    ],
    "another check, or the types, already say so": [
        "core/cutpoints._no_faults: isinstance",
        "core/cutpoints.call: call",
        "core/cutpoints._call: calls",
        "core/cutpoints._memory_at:",
        "core/cutpoints.replay: again.check()",
        "core/prover.alias_facts: tag",
        "core/prover._apart: tag",
        "core/prover.memory_terms: not tags",
        "core/prover.memory_terms: a.first",
        "core/prover._stored_apart: a.args[2].width",
        "core/blocks._bound_is_fixed: type(",
        "core/memory._view: view is None",
        "core/rewrite._mul: base is not None",
        "core/evaluate.run: isinstance(instruction, (Load",
        "core/memory.term: self.terms.rewriting",
        "core/ranges._differ_in_low_bits: by.op",
        "core/ranges._differ_in_low_bits: whole.width",
        "core/ranges._first_order: order.op",
        "core/ranges._first_order: {split",
        "core/ranges._where: bit.args[0].width",
    ],
    "without it the core is stricter": [
        "core/cutpoints.check: step.rule == '_call'",
        "core/ranges.implies: found is None or",
        "core/ranges._compared: closed",
        "core/ranges._arc: length",
    ],
}
"""The starts of the names of checks without which nothing false can be proved, by the reason why."""
_STRICT_WHEN_TRUE = (
    "core/memory.store: base is not self.base",
    "core/memory.load: base is not self.base",
    "core/normalise._load: apart(",
    "core/prover._same_bytes: firsts",
)
"""Conditions at which `_refuses` takes the wrong branch for the strict one."""
_PROVING = ("require", "_require", "_agree", "_check", "check")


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
    if isinstance(test, ast.BoolOp):  # which branch is the strict one is only a guess, so try both ways
        return [(test, lenient), *[(value, not lenient) for value in test.values]]
    return [(test, lenient)]


def _checks(node):
    """Each piece of the node to take out, and what to put in its place."""
    if isinstance(node, ast.Raise) or _proves(node):
        return [(node, "pass")]
    if isinstance(node, ast.If):
        return _parts(node.test, not _refuses(node.body[-1]))
    if isinstance(node, ast.IfExp):
        return _parts(node.test, not _refuses(node.body))
    if isinstance(node, ast.comprehension):
        return [part for test in node.ifs for part in _parts(test, True)]
    if isinstance(node, ast.Return) and isinstance(node.value, (ast.BoolOp, ast.Compare)):
        return _parts(node.value, True)
    return []


def _functions(node):
    for child in ast.iter_child_nodes(node):
        yield from [child] if isinstance(child, ast.FunctionDef) else _functions(child)


def mutants(module):
    source = (ROOT / "validator" / f"{module}.py").read_bytes()
    lines, seen = source.splitlines(keepends=True), Counter()
    for function in _functions(ast.parse(source)):
        for node, replacement in (check for each in ast.walk(function) for check in _checks(each)):
            start = sum(map(len, lines[: node.lineno - 1])) + node.col_offset
            end = sum(map(len, lines[: node.end_lineno - 1])) + node.end_col_offset
            name = f"{module}.{function.name}: {ast.unparse(node)[:60].strip()}"
            seen[name] += 1
            replacement = not replacement if name.startswith(_STRICT_WHEN_TRUE) else replacement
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
        os.chdir(ROOT / "tests" / "verified")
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
            for mutant in mutants(module):
                if mutant.name.startswith(tuple(chain(*HARMLESS.values()))):
                    counts["harmless"] += 1
                elif mutant.name not in killed and passing_seconds(module, mutant.source, 2 * usual + 1):
                    counts["survived"] += 1
                    print(f"line {mutant.line}: {mutant.name}", flush=True)
                else:
                    counts["killed"] += 1
                    log.write(json.dumps(mutant.name) + "\n" if mutant.name not in killed else "")
    print(f"{counts.total()} checks:", dict(counts))
    return int(counts["survived"] > 0)


if __name__ == "__main__":
    sys.exit(main())
