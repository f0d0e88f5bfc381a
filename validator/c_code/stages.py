"""A `stages` block as C. A thread takes a batch of trips through all the stages, and a sequential stage takes
the batches in their order. So the oldest batch never waits, however many threads there are."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from validator.c_code.operations import function, indented
from validator.c_code.statements import Body, Scope
from validator.ir import Send, Stages
from validator.ir.analysis.trips import exposed_reads
from validator.ir.cfg import Cfg, is_temporary
from validator.ir.program import walk, writes

_QUEUE_BYTES, _LONGEST_BATCH = 1 << 15, 4096  # for each thread, on its stack


class StagedLoop:
    """`wanted` has the registers that may be read after the block."""

    def __init__(
        self, scope: Scope, name: str, block: Stages, cfg: Cfg, entry: int, wanted: Collection[str]
    ) -> None:
        self.scope, self.name, self.block, self.wanted = scope, name, block, wanted
        self.exits: list[str] = []
        size = sum(1 + scope.widths[each] // 8 for stage in block.stages for each in stage.queue)
        self.longest_batch = max(1, min(_LONGEST_BATCH, _QUEUE_BYTES // max(size, 1)))
        self._stages = [
            _StageFunction(self, number, exposed_reads(cfg, stage.blocks.start, stage.blocks)[0])
            for number, stage in enumerate(cfg.staged[entry], 1)
        ]
        self.registers = {register for stage in self._stages for register in stage.state}
        self.definitions = [self._types(), *[stage.text() for stage in self._stages], self._batch()]

    def _fields(self, registers: Sequence[str]) -> str:
        return " ".join(f"{self.scope.declaration(register)};" for register in registers) or "char empty;"

    def _types(self) -> str:
        lines = [f"/* What the stages of {self.name} send, and what each has from batch to batch. */"]
        for number, stage in enumerate(self.block.stages[:-1], 1):
            lines.append(f"struct {self.name}_queue{number} {{ {self._fields(stage.queue)} }};")
        lines += [f"struct {self.name} {{", "    struct progress progress;"]
        for each in self._stages:
            lines.append(f"    struct turn turn{each.number};")
            lines += (
                [f"    struct {{ {self._fields(each.state)} }} stage{each.number};"] if each.state else []
            )
        return "\n".join([*lines, "};"])

    def _batch(self) -> str:
        name, last = self.name, len(self._stages)
        return function(
            "/* Takes the next batch of trips through the stages, and says whether the loop goes on. */\n"
            f"static int {name}_batch(void *state)",
            f"struct {name} *loop = state;",
            *[f"struct {name}_queue{n} queue{n}[{self.longest_batch}];" for n in range(1, last)],
            "int more;",
            "uint64_t batch = atomic_fetch_add(&loop->progress.batches, 1);",
            f"size_t trips = {name}_stage1(loop, batch, &more, queue1);",
            *[
                f"trips = {name}_stage{n}(loop, batch, queue{n - 1}, trips, queue{n});"
                for n in range(2, last)
            ],
            f"{name}_stage{last}(loop, batch, queue{last - 1}, trips);",
            "return more;",
        )

    def call(self, threads: int) -> list[str]:
        """The lines that stand for the block in `kernel`."""
        names = self.scope.registers
        if not any(stage.parallel for stage in self.block.stages):
            threads = min(threads, len(self._stages))
        lines = [f"struct {self.name} loop = {{", "    .progress = {.way_out = 0},"]
        lines += [
            f"    .stage{each.number} = {self.filled(each.state)}," for each in self._stages if each.state
        ]
        lines += ["};", f"run_team({self.name}_batch, &loop, &loop.progress, {threads});"]
        for stage in self._stages:
            lines += [f"{names[each]} = loop.stage{stage.number}.{names[each]};" for each in stage.results]
        for way, label in enumerate(self.exits, 1):
            test = f"if (loop.progress.way_out == {way}) " if way < len(self.exits) else ""
            lines.append(f"{test}goto {self.scope.labels[label]};")
        return ["{", *indented(lines), "}"]

    def filled(self, registers: Iterable[str]) -> str:
        names = map(self.scope.registers.__getitem__, registers)
        return "{" + (", ".join(f".{name} = {name}" for name in names) or "0") + "}"

    def leave(self, label: str) -> str:
        self.exits += [] if label in self.exits else [label]
        return f"{{ way_out = {self.exits.index(label) + 1}; goto end_of_trip; }}"


class _StageFunction:
    """Runs one batch. `inputs` has the registers that a trip may read before it writes them."""

    def __init__(self, loop: StagedLoop, number: int, inputs: set[str]) -> None:
        stages = loop.block.stages
        self._loop, self._names, self.number, self._stage = (
            loop,
            loop.scope.registers,
            number,
            stages[number - 1],
        )
        self._is_first, self._is_last = number == 1, number == len(stages)
        self._received = () if self._is_first else stages[number - 2].queue
        written = [name for statement in walk(self._stage.body) for name in writes(statement)]
        self._written = dict.fromkeys([*self._received, *written])
        elsewhere = {register for stage in stages[1:] for register in stage.keeps}
        own = [each for each in self._written if each in loop.wanted and each not in elsewhere]
        self.results = own if self._is_first else list(self._stage.keeps)
        # The proof has shown that a parallel stage needs nothing that it wrote in another trip.
        fresh = self._written if self._stage.parallel else self._received
        needed = sorted(each for each in inputs if each not in fresh and not is_temporary(each))
        self.state = list(dict.fromkeys([*needed, *self.results]))
        self._taken = dict.fromkeys(needed if self._stage.parallel else self.state)
        self._saved = [each for each in self.state if each in self._written]
        self._flags = {each: f"wrote_{self._names[each]}1" for each in self._saved if self._stage.parallel}
        # No stage may start on a batch while an older one is still in the stage before.
        self._takes_turns = (
            not self._stage.parallel or self._saved or self._is_last or stages[number].parallel
        )

    def text(self) -> str:
        scope, names, parallel = self._loop.scope, self._names, self._stage.parallel
        own, turn = f"loop->stage{self.number}", f"(&loop->turn{self.number}, batch);"
        trips, read = self._trips()
        declared = dict.fromkeys([*self._taken, *self._written, *sorted(read)])
        lines = [] if parallel else [f"wait_for{turn}"]
        lines += [
            f"{scope.declaration(r)} = {f'{own}.{names[r]}' if r in self._taken else 0};" for r in declared
        ]
        lines += [f"int {flag} = 0;" for flag in self._flags.values()]
        lines += trips
        if self._takes_turns:
            lines += [f"wait_for{turn}"] if parallel else []
            for each in self._saved:
                lines.append(
                    f"{f'if ({self._flags[each]}) ' if parallel else ''}{own}.{names[each]} = {names[each]};"
                )
            lines.append(f"pass_on{turn}")
        else:
            lines.append("(void)loop, (void)batch;")
        lines += [
            f"(void){names[each]};" for each in declared if each not in read and each not in self._saved
        ]
        return function(self._head(), *lines, *([] if self._is_last else ["return sent;"]))

    def _head(self) -> str:
        name, number = self._loop.name, self.number
        parameters = [f"struct {name} *loop, uint64_t batch"]
        parameters += [
            "int *more" if self._is_first else f"const struct {name}_queue{number - 1} *inbox, size_t trips"
        ]
        parameters += [] if self._is_last else [f"struct {name}_queue{number} *outbox"]
        kind = (
            "parallel: many threads may be in it"
            if self._stage.parallel
            else "sequential: one batch at a time"
        )
        start = f"static {'void' if self._is_last else 'size_t'} {name}_stage{number}("
        return f"/* Stage {number} is {kind}. */\n{start}" + f",\n{' ' * len(start)}".join(parameters) + ")"

    def _trips(self) -> tuple[list[str], set[str]]:
        """The loop over the batch, and the registers that it reads."""
        loop, names, queue = self._loop, self._names, self._stage.queue
        marks = {register: f"{flag} = 1;" for register, flag in self._flags.items()}
        send = [
            f"outbox[sent] = (struct {loop.name}_queue{self.number}){loop.filled(queue)};",
            "sending = 1;",
        ]
        body = Body(loop.scope, self._stage.body, lambda _: send, loop.leave, marks)
        sends = any(isinstance(each, Send) for each in walk(self._stage.body))
        before, goes_on, after = [], "trip < trips", []
        trip = [f"{names[each]} = inbox[trip].{names[each]};" for each in self._received]
        trip += [marks[each] for each in self._received if each in marks] + body.lines
        if self._is_first:
            before += ["int way_out = loop->progress.way_out;"]
            before += [f"size_t trips = next_batch(&loop->progress, {loop.longest_batch});"]
            goes_on += " && !way_out"
            trip += ["end_of_trip:"] if loop.exits else []
            after += ["loop->progress.way_out = way_out;", "*more = !way_out;"]
        elif not self._received:
            after.append("(void)inbox;")
        if not self._is_last:
            before.append("size_t sent = 0;")
            trip = ["size_t sending = 0;", *trip, "sent += sending;"]
            after += [] if sends else ["(void)outbox;"]
        lines = [*before, f"for (size_t trip = 0; {goes_on}; trip++) {{", *indented(trip), "}", *after]
        return lines, body.read.union(queue if sends else ())
