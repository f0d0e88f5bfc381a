"""The whole C file: the state, the helpers, the stages and `kernel`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from validator.c_code.names import FIELDS, identifiers
from validator.c_code.operations import c_type, function, indented
from validator.c_code.stages import StagedLoop
from validator.c_code.statements import Body, Scope
from validator.ir import Load, Loop, Pipeline, Stages, Statement, Store
from validator.ir.analysis.trips import exposed_reads
from validator.ir.cfg import is_temporary
from validator.ir.link import Pair, link
from validator.ir.program import reads, walk, writes
from validator.limits import MAX_C_WIDTH


def check_printable(pair: Pair) -> None:
    """Raises `InputError` for what C has no type or form for."""
    for program, cfg in ((pair.original, pair.original_cfg), (pair.pipelined, pair.pipelined_cfg)):
        if program.pointer_width != 64:
            raise program.source.error(f"C is written for pointers of 64 bits, not {program.pointer_width}")
        for each in walk(program.body):
            if isinstance(each, Pipeline):
                raise program.source.error(
                    "a `pipeline` block cannot be written as C; give the plain loop", each.line
                )
            if isinstance(each, (Load, Store)) and (each.address.span or each.width > MAX_C_WIDTH):
                raise program.source.error("C has no integer for so long an access", each.line)
        if wide := [name for name, width in cfg.widths.items() if width > MAX_C_WIDTH]:
            name = "a condition" if is_temporary(wide[0]) else f"`{wide[0]}`"
            raise program.source.error(
                f"C has no integer of more than {MAX_C_WIDTH} bits, which {name} needs"
            )


def print_c(pair: Pair, threads: int) -> str:
    """The pipelined program, which must have been proved."""
    check_printable(pair)
    program, cfg = pair.pipelined, pair.pipelined_cfg
    scope = Scope(pair.original, program, pair.widths)
    given = _given(pair)
    fields = identifiers([(name, name) for name in given], FIELDS)
    blocks = [statement for statement in walk(program.body) if isinstance(statement, Stages)]
    read = {name for each in walk(program.body) for name in reads(each)}
    read.update(pair.observed, *[stage.queue for block in blocks for stage in block.stages])
    loops = {
        id(block): StagedLoop(scope, f"loop{number}", block, cfg, entry, read)
        for number, (block, entry) in enumerate(zip(blocks, cfg.staged, strict=True), 1)
    }
    body = Body(scope, program.body, lambda block: loops[id(block)].call(threads))
    used = body.read.union(pair.observed, *[loop.registers for loop in loops.values()])
    declared = used.union(*map(writes, _outside_stages(program.body)))

    def first_value(name: str) -> str:
        return scope.from_outside(name, f"state->{fields[name]}") if name in fields else "0"

    kernel = [f"{scope.declaration(name)} = {first_value(name)};" for name in pair.widths if name in declared]
    kernel += body.lines
    kernel += [f"state->{fields[name]} = {scope.value(name)};" for name in pair.observed]
    kernel += [f"(void){scope.registers[name]};" for name in pair.widths if name in declared - used]
    kernel += [] if pair.observed else ["(void)state;"]
    members = [f"{c_type(pair.widths[name])} {fields[name]};" for name in given]
    code = [definition for loop in loops.values() for definition in loop.definitions]
    code.append(function("void kernel(struct kernel_state *state)", *kernel))
    helpers = scope.operations.helpers_of("".join(code))
    parts = [
        _text("preamble"),
        _text("floats") if any("one_nan" in helper for helper in helpers) else "",
        "\n".join(["struct kernel_state {", *indented(members or ["char empty;"]), "};"]),
        "\n".join(["void kernel(struct kernel_state *state);", *scope.prototypes]),
        *helpers,
        _text("threads") if loops else "",
        *code,
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _given(pair: Pair) -> list[str]:
    """The fields. The caller declares the struct too, so its layout depends on the original alone."""
    widths = link(pair.original, pair.original).widths
    for name, width in widths.items():
        if pair.widths[name] > width:
            cause = f"the stages widen `{name}` from the original's {width} bits to {pair.widths[name]}"
            raise pair.pipelined.source.error(f"{cause}; if that is meant, declare it in the original")
    given = exposed_reads(pair.original_cfg, 0, pair.shapes[0].rank)[0].union(pair.observed)
    return [name for name in widths if name in given]


def _outside_stages(code: Sequence[Statement]) -> Iterator[Statement]:
    for statement in code:
        yield from _outside_stages(statement.body) if isinstance(statement, Loop) else [statement]


def _text(name: str) -> str:
    return Path(__file__).with_name(f"{name}.txt").read_text(encoding="utf-8").rstrip()
