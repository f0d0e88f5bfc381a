"""The validator's verdicts on Triton kernels, against an interpreter that shares no code with it."""

import random
import subprocess
import sys
from itertools import islice

import pytest

from tests.support import CORPUS, ROOT

pytest.importorskip("numpy")

from tests.support.mlir.triton_mutants import judged, partner
from tests.support.mlir.triton_oracle.trials import difference


@pytest.mark.parametrize("original", sorted((CORPUS / "triton").glob("*.before.mlir")), ids=lambda p: p.name)
def test_the_interpreter_agrees_with_the_label(original):
    pipelined = partner(original).read_text()
    assert bool(difference(original.read_text(), pipelined)) == ("// expect: invalid" in pipelined)


def test_the_interpreter_imports_nothing_of_the_validator():
    code = "import sys, tests.support.mlir.triton_oracle.trials; sys.exit('validator' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


def test_no_mutant_that_runs_differently_is_proved():
    results = judged([CORPUS / "triton" / "softmax_sm80_s2.before.mlir"], random.Random(1), timeout=60)
    seen = {(verdict, bool(differs)) for *_, verdict, differs in islice(results, 8)}
    assert not seen & {("valid", True), ("crash", True), ("crash", False)}
    assert {("valid", False), ("invalid", True)} <= seen
