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
HARMLESS = {}
"""Checks without which nothing false can be proved, and why."""
_PROVING = ("require", "_require", "_agree", "_check", "check")
_CPU_SECONDS = 30


class Mutant(NamedTuple):
    name: str
    line: int
    source: str


def _refuses(node):
    """Whether a branch gives up: it raises, skips, or answers no."""
    if isinstance(node, ast.Return):
        return _refuses(node.value)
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


def _checks(node):
    """Each piece of the node to take out, and what to put in its place."""
    if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        return [(node, "pass")] if getattr(call.func, "attr", "").startswith(_PROVING) else []
    if isinstance(node, ast.Raise):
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
            changed = source[:start] + str(replacement).encode() + source[end:]
            yield Mutant(name + f" #{seen[name]}" * (seen[name] > 1), node.lineno, changed.decode())


def tests_pass(module, source):
    """Runs the module's tests in a child process that imports `source` in the module's place."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    status = 1
    try:
        resource.setrlimit(resource.RLIMIT_CPU, (_CPU_SECONDS, _CPU_SECONDS))
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        signal.signal(signal.SIGXCPU, signal.SIG_DFL)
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
            if not tests_pass(module, (ROOT / "validator" / f"{module}.py").read_text()):
                sys.exit(f"the tests of {module} fail with nothing taken out")
            for mutant in mutants(module):
                if mutant.name in HARMLESS:
                    counts["harmless"] += 1
                elif mutant.name not in killed and tests_pass(module, mutant.source):
                    counts["survived"] += 1
                    print(f"line {mutant.line}: {mutant.name}", flush=True)
                else:
                    counts["killed"] += 1
                    log.write(json.dumps(mutant.name) + "\n" if mutant.name not in killed else "")
    print(f"{counts.total()} checks:", dict(counts))
    return int(counts["survived"] > 0)


if __name__ == "__main__":
    sys.exit(main())
