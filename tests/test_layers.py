"""Each layer imports only from those below it, nothing imports in a circle, and late imports are few."""

import ast
import re
import sys
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import pytest

from tests.support import ROOT

LAYERS = [
    "version",
    "limits",
    "cache",
    "ir",
    "files",
    "documents",
    "core",
    "frontends",
    "c_code",
    "prove",
    "refute",
    "decide",
    "diagnose",
    "report",
    "api",
    "schedules",
    "kernels",
    "scheduler",
    "batch",
    "compiler",
    "library",
    "__init__",
    "cli",
]
TRUSTED = {"ir": {"limits"}, "core": {"limits", "ir", "z3"}}
"""All that these may import, beside themselves and the standard library."""
DYNAMIC = {"importlib", "import_module", "__import__", "exec", "eval"}
BY_NAME = {
    "frontends.asm.emulator",
    "frontends.formats",
    "frontends.mir.lengths",
    "frontends.mir.targets",
    "prove.strategies",
}
"""The modules that import by a name that they compute."""
LATE = {
    "validator": "library",
    "api": "decide.certificate diagnose.examiner report.page",
    "batch.pairs": "batch.includes",
    "batch.runs": "batch.dispatch",
    "batch.spread": "frontends.mir.documents",
    "cli.cc": "cli.cc_arguments cli.cc_reports",
    "cli.cc_reports": "batch.workers report.junit",
    "cli.checking": "json cli.suggested compiler.reproducer report.junit",
    "cli.pipeline": "scheduler.page scheduler.threads scheduler.threads.report",
    "cli.recheck": "cvc5",
    "cli.selection": "tempfile batch.staged",
    "cli.validate": "cli.checking cli.recheck",
    "compiler.checks": "compiler.rerun",
    "compiler.rerun": "compiler.verdicts",
    "core.check": "core.instances core.nests core.stages.rule",
    "compiler.verdicts": "compiler.reproducer",
    "core.solver": "core.z3_process",
    "decide.decision": "decide.apartness decide.assumptions decide.ending"
    " prove.gaps refute.lies refute.races refute.search refute.suspects",
    "diagnose.debug_info": "frontends.mir.llvm_ir",
    "diagnose.examiner": "diagnose.debug_info diagnose.diagnosis diagnose.suggestion",
    "diagnose.verdict": "diagnose.refutations diagnose.witness",
    "documents": "json tomllib",
    "frontends.asm": "frontends.asm.problems",
    "frontends.asm.builds": "frontends.asm.elf frontends.asm.targets.riscv",
    "frontends.asm.clang": "resource",
    "frontends.asm.replay": "frontends.asm.emulator",
    "frontends.asm.symbolic": "frontends.asm.expansion",
    "frontends.asm.targets": "frontends.asm.targets.aarch64 frontends.asm.targets.riscv"
    " frontends.asm.targets.thumb",
    "frontends.deadline": "concurrent.futures ctypes",
    "frontends.dumps": "tempfile triton triton.backends.compiler",
    "frontends.formats": "ir.link",
    "frontends.grammars": "frontends.lalr_tables",
    "frontends.problem": "ir.link",
    "frontends.mlir": "frontends.mlir.triton",
    "frontends.mlir.triton": "frontends.mlir.triton.search",
    "frontends.mir": "frontends.mir.reader",
    "frontends.rtl": "frontends.rtl.parser frontends.rtl.printer",
    "ir.floats": "fractions",
    "ir.source": "difflib",
    "report.summary": "rich.console rich.progress",
    "report.text": "rich.console rich.text",
    "scheduler.api": "scheduler.nests.choice",
    "scheduler.exact": "z3",
    "scheduler.report": "scheduler.nests.report",
}
"""Each import inside a function keeps something slow, or optional, off the start-up path."""


class Import(NamedTuple):
    name: str
    late: bool


SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path.read_text("utf-8")
    for path in sorted((ROOT / "validator").rglob("*.py"))
}


def imports(source):
    """Wherever they stand, behind `TYPE_CHECKING` too."""
    tree = ast.parse(source)
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    inside = {node for function in functions for node in ast.walk(function)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (Import(alias.name, node in inside) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = "." * node.level + (node.module or "")
            names = [f"{package}.{alias.name}" for alias in node.names]
            yield from {Import(name if name in SOURCES else package, node in inside) for name in names}


IMPORTS = {module: list(imports(source)) for module, source in SOURCES.items()}


def layer_of(module):
    package, layer, *_ = *module.split("."), "__init__"
    return layer if package == "validator" else package


def strays(layer, source):
    imported = {layer_of(each.name) for each in imports(source)} - {layer}
    if layer in TRUSTED:
        return (imported - TRUSTED[layer] - sys.stdlib_module_names) | dynamic(source)
    return imported & {"", "tests", "benchmarks", *LAYERS[LAYERS.index(layer) :]}


def dynamic(source):
    names = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
    return DYNAMIC & (names | {each.name for each in imports(source)})


def cycle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_each_layer_imports_only_from_below():
    assert set(map(layer_of, SOURCES)) == set(LAYERS)
    found = {module: strays(layer_of(module), source) for module, source in SOURCES.items()}
    assert {module: layers for module, layers in found.items() if layers} == {}


@pytest.mark.parametrize(
    ("layer", "source"),
    [
        ("core", "import validator.cli.validate"),
        ("core", "from validator import scheduler"),
        ("core", "from validator.files import sealed"),
        ("core", "def late():\n from validator.frontends.rtl import parse"),
        ("core", "from ..prove import draft"),
        ("core", "import importlib"),
        ("core", "__import__('validator.cli.validate')"),
        ("ir", "import lark"),
        ("decide", "if TYPE_CHECKING:\n from validator.report.page import Page"),
        ("prove", "from validator import validate"),
    ],
)
def test_a_stray_import_is_seen(layer, source):
    assert strays(layer, source)


def test_no_modules_import_each_other():
    graph = {module: {each.name for each in found} for module, found in IMPORTS.items()}
    assert cycle(graph) is None
    assert cycle(graph | {"validator.limits": {"validator.api"}})


def test_late_imports_are_those_listed():
    late = {module: sorted({each.name for each in found if each.late}) for module, found in IMPORTS.items()}
    short = {
        module.removeprefix("validator."): " ".join(names).replace("validator.", "")
        for module, names in late.items()
        if names
    }
    assert short == LATE
    assert {name.removeprefix("validator.") for name, source in SOURCES.items() if dynamic(source)} == BY_NAME


def test_no_test_imports_from_a_test_file():
    for path in (ROOT / "tests").rglob("*.py"):
        assert not [each.name for each in imports(path.read_text("utf-8")) if ".test_" in each.name], path


def test_the_page_lists_the_layers_in_order():
    page = (ROOT / "docs" / "layout.md").read_text("utf-8")
    assert re.findall(r"^\| `(\w+)(?:/|\.py)` \|", page, re.MULTILINE) == LAYERS
