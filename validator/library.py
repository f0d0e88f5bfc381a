"""The public names, which the package hands out when one is first asked for."""

from validator.api import validate
from validator.batch.pairs import find_pairs
from validator.batch.runs import validate_all
from validator.decide.findings import Blame, Counterexample, Place, Precondition, SourceLine
from validator.decide.result import Condition, LoopProof, Result, Verdict
from validator.frontends.rtl import parse, show
from validator.ir import InputError, Source
from validator.kernels import validate_triton, validate_triton_log
from validator.schedules import validate_schedule

__all__ = [
    "Blame",
    "Condition",
    "Counterexample",
    "InputError",
    "LoopProof",
    "Place",
    "Precondition",
    "Result",
    "Source",
    "SourceLine",
    "Verdict",
    "find_pairs",
    "parse",
    "show",
    "validate",
    "validate_all",
    "validate_schedule",
    "validate_triton",
    "validate_triton_log",
]
