"""Proves a software-pipelined loop equal to its original, or shows the input on which it is not."""

from validator.api import validate, validate_schedule
from validator.frontends.rtl import parse, show
from validator.ir import InputError, Source
from validator.result import Condition, Counterexample, LoopProof, Result, Verdict

__all__ = [
    "Condition",
    "Counterexample",
    "InputError",
    "LoopProof",
    "Result",
    "Source",
    "Verdict",
    "parse",
    "show",
    "validate",
    "validate_schedule",
]
