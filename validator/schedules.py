"""The library's call for a schedule that is given in parts, as a scheduler has it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from validator.api import validate
from validator.decide.result import Result, failed
from validator.frontends.options import Listed, declarations
from validator.frontends.rtl import parse
from validator.ir import Declarations, InputError, Loop, Pipeline, Program, Source, Statement
from validator.ir.link import link
from validator.ir.program import reads, walk, writes
from validator.limits import DEFAULT_TIMEOUT


def validate_schedule(
    body: str | Sequence[Statement],
    prolog: str | Sequence[Statement],
    steady: str | Sequence[Statement],
    epilog: str | Sequence[Statement],
    mu: int,
    delta: int,
    theta: Listed | None = None,
    *,
    index: str = "i",
    bound: str | int = "n",
    assume: str | Iterable[str] = (),
    noalias: Listed = (),
    timeout: float = DEFAULT_TIMEOUT,
    explain: bool = False,
    diagnose: bool = True,
) -> Result:
    """Validate B, P, S, E, μ, δ and θ as a scheduler has them, each part as RTL text or as IR.

    B is the body of `loop index < bound`, which also runs what the pipeline leaves over.
    """
    try:
        parts = {"B": body, "P": prolog, "S": steady, "E": epilog}
        b, p, s, e = (_statements(part, f"<{name}>") for name, part in parts.items())
        observed = declarations((), (), theta).out
    except InputError as error:
        return failed(error, "<original>", "<pipelined>")
    loop = Loop(index, bound, b)
    block = Pipeline(index, bound, mu, delta, p, s, e)
    named = {name for each in walk([block, loop]) for name in (*reads(each), *writes(each))}
    pair = Program([loop], widths=dict.fromkeys(set(observed or ()) - named, 64)), Program([block, loop])
    return validate(
        *pair,
        assume=assume,
        noalias=noalias,
        out=observed,
        timeout=timeout,
        explain=explain,
        diagnose=diagnose,
    )


def _statements(part: str | Sequence[Statement], name: str) -> Sequence[Statement]:
    if not isinstance(part, str):
        return part
    if all(not line.partition("#")[0].strip() for line in part.splitlines()):
        return []
    program = parse(Source.of(part, name))
    if program.declarations != Declarations() or program.widths:
        raise program.source.error("a part of a schedule holds only statements; declare with the keywords", 1)
    link(program, program)  # while an error can still point into the part
    return program.body
