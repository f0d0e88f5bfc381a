"""IR to IR: pipelines each innermost loop of a program. Nothing here is trusted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

from validator.ir import Branch, Goto, InputError, Instruction, Program, Source, Statement
from validator.ir.analysis.affine import Affine
from validator.ir.link import link
from validator.ir.program import expression_registers, walk, writes
from validator.ir.source import suggestion
from validator.limits import MAX_SCHEDULED, MAX_STAGES, MAX_UNROLLED, SEARCH_SECONDS
from validator.scheduler.codegen import generate
from validator.scheduler.conversion import Straight, if_convert
from validator.scheduler.counter import find_counter
from validator.scheduler.expansion import lay_out
from validator.scheduler.graph import analyse
from validator.scheduler.kernel_only import generate_kernel, predicated
from validator.scheduler.loops import CannotPipeline, SimpleLoop, replace_loops, simple_loop
from validator.scheduler.machine import Machine
from validator.scheduler.methods import FORMS, METHODS, NEST_METHODS, Form, Method, Methods, NestMethod
from validator.scheduler.renaming import FreshNames
from validator.scheduler.result import Placed, ScheduledLoop, SkippedLoop
from validator.scheduler.surroundings import Surroundings
from validator.scheduler.unroll import unroll


@dataclass(frozen=True, slots=True)
class Options:
    method: Method = "best"
    unroll: int = 1
    search_seconds: float = SEARCH_SECONDS
    kernel_only: bool = False
    nest: NestMethod = "best"
    retiming: Form | None = None

    def __post_init__(self) -> None:
        for what, given, choices in (
            ("method", self.method, METHODS),
            ("method for nests", self.nest, NEST_METHODS),
            ("form of retiming", self.retiming or FORMS[0], FORMS),
        ):
            if given not in choices:
                hint = suggestion(str(given), list(choices))
                raise InputError(f"unknown {what} `{given}`; there are {', '.join(choices)}{hint}")
        if type(self.unroll) is not int or not 1 <= self.unroll <= MAX_STAGES:
            raise InputError(f"the unroll factor must be from 1 to {MAX_STAGES}, not {self.unroll}")
        if self.kernel_only and self.unroll > 1:
            raise InputError("kernel-only code has one iteration in each stage, and cannot be unrolled")
        if not 0 <= self.search_seconds < float("inf"):
            raise InputError(f"the search time must be 0 or more seconds, not {self.search_seconds}")


def jumps_in(body: Sequence[Statement]) -> dict[str, list[Goto | Branch]]:
    """All that lead to each label."""
    jumps: dict[str, list[Goto | Branch]] = defaultdict(list)
    for statement in walk(body):
        if isinstance(statement, (Goto, Branch)):
            jumps[statement.label].append(statement)
    return jumps


class Rewriter:
    def __init__(self, program: Program, machine: Machine, options: Options) -> None:
        self.program, self.machine, self.options = program, machine, options
        self._pair = pair = link(program, Program((), pointer_width=program.pointer_width))
        self.names, self.around = FreshNames(program, pair.widths), Surroundings(pair)
        self.jumps = jumps_in(program.body)
        self.loops: list[ScheduledLoop | SkippedLoop] = []
        """What became of each loop."""

    def scratch(self) -> Rewriter:
        """A copy, for code that is only tried out."""
        other = copy(self)
        other.names, other.loops = self.names.scratch(), []
        return other

    def pipelined(self, body: Sequence[Statement]) -> list[Statement]:
        return replace_loops(body, self._replacement)

    def _replacement(self, statements: Sequence[Statement]) -> Sequence[Statement]:
        try:
            simple = simple_loop(statements, self.jumps)
            loop, statements = _pipeline_loop(simple, self.around, self.names, self.machine, self.options)
            self.loops.append(loop)
        except CannotPipeline as reason:
            self.loops.append(SkippedLoop(statements[0].line, str(reason)))
        return statements

    def finished(self, body: Sequence[Statement]) -> Program:
        """The program with that body, not yet validated."""
        program = self.program
        fresh = {name for statement in walk(body) for name in writes(statement)} - self._pair.widths.keys()
        added = {name: width for name, width in self.names.widths.items() if width != 64 and name in fresh}
        source = Source(f"{program.source.name} (pipelined)", program.source.text)
        return replace(program, body=body, widths={**program.widths, **added}, source=source)


def straight_body(
    loop: SimpleLoop, around: Surroundings, names: FreshNames
) -> tuple[list[Instruction], Straight]:
    """The body's own instructions, and the body as one block."""
    own = [each for each in loop.body if isinstance(each, Instruction)]
    if len(own) == len(loop.body):
        return own, Straight(own, list(range(len(own))))
    live = around.live(own)
    return own, if_convert(
        loop.body, {*live.carried, *live.after, *expression_registers(loop.condition)}, names
    )


def _pipeline_loop(
    loop: SimpleLoop, around: Surroundings, names: FreshNames, machine: Machine, options: Options
) -> tuple[ScheduledLoop, Sequence[Statement]]:
    line, factor = loop.statements[0].line, options.unroll
    if len(loop.body) * factor > MAX_SCHEDULED:
        raise CannotPipeline(f"its body, once unrolled, passes the limit of {MAX_SCHEDULED:,} instructions")
    own, straight = straight_body(loop, around, names)
    affine = Affine(straight.code, names.widths)
    counter = find_counter(loop, straight.code, affine, names.widths)
    guarded, tested = None, counter.register
    if options.kernel_only:
        guarded = predicated(straight, affine, around.live(own), line, names)
        straight, tested = guarded.body, guarded.running.get(tested, tested)
    copies = unroll(straight.code, affine, factor, names)
    instructions = [copy.instruction for copy in copies]
    if guarded or factor > 1:
        affine = Affine(instructions, names.widths)
    positions = [straight.origins[copy.position] for copy in copies]
    labels = [None if position is None else around.alias(own[position]) for position in positions]
    body = analyse(instructions, labels, affine, tested, machine, names.pointer_width)

    methods = Methods(body.graph)
    schedule, method, optimal = methods.run(options.method, options.search_seconds)
    layout = lay_out(body, schedule, tighten=method != "list")
    mu, delta = layout.mu * factor, layout.delta * factor
    if max(mu, delta) > MAX_STAGES or (mu + delta) * len(straight.code) > MAX_UNROLLED:
        raise CannotPipeline(f"its schedule has mu {mu} and delta {delta}, which is too much code to prove")
    if guarded:
        code = generate_kernel(loop, counter, guarded, body, layout, names)
    else:
        code = generate(loop, counter, body, layout, factor, names)
    placed = tuple(
        Placed(each, layout.times[node], layout.stage(node), *body.graph.costs[node], positions[node], copy)
        for node, (each, _, copy) in enumerate(copies)
    )
    shape = (layout.ii, optimal, mu, delta, factor, placed, options.kernel_only)
    return ScheduledLoop(
        line, method, *shape, loop.statements, code, counter, methods, names
    ), code.statements
