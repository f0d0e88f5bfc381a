"""Looks for an input on which the programs differ, and makes it small."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import partial
from itertools import islice
from typing import NamedTuple

from validator.core.cutpoints import PIPELINED
from validator.core.obligations import KeptOrder
from validator.core.prover import Prover
from validator.core.solver import Solver
from validator.frontends.problem import Problem
from validator.ir.interpreter import Input, OpaqueKey, Run, Schedule, assumptions_hold, byte_addresses
from validator.ir.program import Load
from validator.limits import DOUBTED_FUEL, EXTREMES_TRIED, NEST_SIZE, OVERLAPS_TRIED, RUN_FUEL, UNENDED_FUEL
from validator.prove.attempts import Disorder, Failure
from validator.prove.explore import Explorer
from validator.refute.aiming import aimed_trials
from validator.refute.endless import endless_line
from validator.refute.evidence import Evidence
from validator.refute.exactness import Exactness
from validator.refute.inputs import Inputs, Scheme, Style
from validator.refute.models import ImpatientSolver, Models
from validator.refute.paths import path_with_trips
from validator.refute.screening import Screening
from validator.refute.sizes import failing_sizes, least, small_sizes
from validator.refute.steering import steered_trials
from validator.refute.trials import Difference, Fill, Lie, Trial, is_admitted, try_input

_GLANCE_FUEL = 2_000
_SHRINKING_FUEL = 8_000  # instructions
_STYLES: tuple[Style, ...] = ("small", "random", "tiny", "zero", "extreme")


class Witness(NamedTuple):
    trial: Trial
    difference: Difference
    replayed: bool
    """Whether the real machine code was run too, and differed."""
    rests_on_opaque: bool
    lie: Lie | None = None


class _Zeros(dict[OpaqueKey, int]):
    def get(self, key: OpaqueKey, default: object = None) -> int:
        return 0


class Hunter:
    def __init__(self, problem: Problem, prover: Prover, schedule: Schedule | None = None) -> None:
        pair, self._lifted, self._unconfirmed = problem.pair, problem.lifted, problem.unconfirmed
        self._pair, self._prover, self._replay = pair, prover, problem.replay
        self._scalable, self._schedule = bool(problem.vector_bits), schedule
        self._clock = prover.solver.clock
        self._solver = (ImpatientSolver if problem.lifted else Solver)(self._clock, private=True)
        self.inputs = Inputs(pair)
        self._screening = Screening(problem, self.inputs)
        self._unseen, self._pipelined_loops = (
            [set(shape.loops) for shape in pair.shapes],
            len(pair.shapes[1].loops),
        )
        self.doubt = ""
        """Something suspicious that was seen but falls short of a counterexample."""
        self.exactness = Exactness(problem, self._try)
        self._patience = DOUBTED_FUEL
        self._aimed, self._ended, self._unended = False, False, 0
        self.unprovable = False
        """Whether the programs differ as the prover sees them, with every meaning that is known."""

    def glance(self) -> Witness | None:
        """Try only the plainest inputs, until every loop has gone round or that gets costly."""
        for trial in self._sweep("trips", {}, vary=False):
            if witness := self._first([trial]):
                return witness
            if self.saw_every_loop or (trial and trial.original.executed > _GLANCE_FUEL):
                break
        return None

    def round_each_loop(self) -> Witness | None:
        """Try only the plainest inputs, whatever they cost, until each kernel has gone round too."""
        for trial in self._sweep("trips", {}, vary=False):
            if witness := self._first([trial]):
                return witness
            if not self._unseen[PIPELINED]:
                break
        return None

    def few_trips(self) -> Witness | None:
        """Try plain inputs, with ever more trips."""
        paths: dict[tuple[int, ...], tuple[dict[str, int], int]] = {}
        witness = self._first(self._sweep("trips", paths))
        if not (witness or self.saw_every_loop):
            witness = self._first(self._sweep("bytes", paths))
        witness = witness or self._first(self._extremes())
        for scheme in ("late start", "highest", "lowest"):
            witness = witness or self._first(self._sweep(scheme, {}, vary=False))
        if witness:
            return witness
        return self._first(
            self._run(counts, trips, style, self._fuel(trips), seed)
            for counts, trips in islice(paths.values(), 12)
            for seed, style in enumerate((*_STYLES[1:], _STYLES[-1]), trips + 1)
        )

    def _extremes(self) -> Iterator[Trial | None]:
        """Bounds on which arithmetic wraps. Only those on which the original soon ends can tell."""
        offered = islice(self.inputs.extremes(), 4 * EXTREMES_TRIED)
        ways = (way for way in offered if assumptions_hold(self._pair, Input(way)))
        fuel = min(self._fuel(1), _GLANCE_FUEL + 2 * self.inputs.size)
        return (self._run(way, 1, "small", fuel) for way in islice(ways, EXTREMES_TRIED))

    def _fuel(self, trips: int) -> int:
        return 6 * self.inputs.size * (trips + 2) + 1000 if self.inputs.sets_trips else RUN_FUEL.most // 8

    def _sweep(
        self, scheme: Scheme, paths: dict[tuple[int, ...], tuple[dict[str, int], int]], vary: bool = True
    ) -> Iterator[Trial | None]:
        tried, misses = set(), Counter[int]()
        for trips in self._trip_counts():
            for way, counts in enumerate(self.inputs.counts(trips, scheme)):
                key = (trips if self.inputs.ends_on_data else 0, *counts.values())
                if key in tried or misses[way] > 1 or not assumptions_hold(self._pair, Input(counts)):
                    continue
                tried.add(key)
                trial = self._run(counts, trips, "small", self._fuel(trips))
                if (
                    trial
                    and trial.difference
                    and not is_admitted(self._pair, trial)
                    and self.inputs.make_room()
                ):
                    yield from self._sweep(scheme, paths, vary)
                    return
                misses[way] += trial is None
                if trial and (path := (*trial.original.blocks, *trial.pipelined.blocks)) not in paths:
                    paths[path] = counts, trips
                    yield from self._variations(trial, counts, trips, self._fuel(trips), vary=vary)
                    break

    def _variations(
        self,
        plain: Trial,
        counts: dict[str, int],
        trips: int,
        fuel: int,
        model: Input | None = None,
        vary: bool = True,
    ) -> Iterator[Trial | None]:
        """The same path with other data, and with arrays that overlap."""
        yield plain
        for headers, run in zip(self._unseen, (plain.original, plain.pipelined), strict=True):
            headers -= {block for block, passes in Counter(run.blocks).items() if passes > 2}
        if not vary:
            return
        for start in self._screening.suspects(plain, "whole" if self.saw_every_loop else "partial"):
            yield self._try(self.exactness.as_needed(start), fuel)
        for stores in islice(self.inputs.stores_by_calls(plain, self._lifted), OVERLAPS_TRIED):
            yield self._try(plain.start._replace(calls=stores), fuel)
        for style in _STYLES[1 : 2 if trips > 1 else None]:
            yield self._run(counts, trips, style, fuel, model=model)
        for number in range(len(self.inputs.new_literals)):
            yield self._run(counts, trips, "literal", fuel, number, model)
        for number, pointers in enumerate(islice(self.inputs.overlaps(plain, trips), OVERLAPS_TRIED)):
            yield self._run(pointers, trips, "random", fuel, number, model)

    @property
    def saw_every_loop(self) -> bool:
        """Whether the runs so far have gone round each of the original's loops, and a pipelined one."""
        return not self._unseen[0] and len(self._unseen[1]) < max(self._pipelined_loops, 1)

    def from_failure(self, failure: Failure, linear_only: bool = False) -> Witness | None:
        """Try the inputs on which z3 says that an obligation fails."""
        models = Models(failure.draft, failure.counts, self.inputs, self._solver).of(
            failure.stuck, linear_only
        )
        return self._first(trial for model, bound in models for trial in self._completions(model, bound))

    def at_sizes(self, disorder: Disorder) -> Witness | None:
        """Try the least sizes at which z3 says that a nest goes wrong."""
        found = failing_sizes(disorder, self.inputs, self._solver)
        ways = [found] if found else []
        if isinstance(disorder.failure.obligation, KeptOrder):
            ways += small_sizes(self.inputs) if found else []  # the two accesses may have had equal values
            self.unprovable |= not (found or self._solver.gave_up)  # it breaks only where addresses wrap
        return self._first(self._run(way, 2, style, RUN_FUEL.most) for way in ways for style in _STYLES[:2])

    def _least_sizes(self, trial: Trial) -> Trial:
        """The sizes of a nest, or the count of a run that no sweep led up to, lowered one by one."""
        best, fuel = trial, trial.original.executed

        def differs(name: str, size: int) -> bool:
            nonlocal best
            registers = {**best.start.registers, name: size}
            smaller = assumptions_hold(self._pair, Input(registers)) and self._try(
                best.start._replace(registers=registers), fuel
            )
            if not (smaller and (smaller := self._truly_differing(smaller))):
                return False
            best = smaller
            return True

        is_nest = any(loop.depth for loop in self._pair.shapes[0].loops.values())
        is_long = fuel > self._fuel(self.inputs.most_trips)
        for name in self.inputs.bounds * 2 if (is_nest or is_long) and fuel < 20 * _SHRINKING_FUEL else ():
            if (size := best.start.registers.get(name, 0)) <= NEST_SIZE.most:
                least(size, partial(differs, name))
        return best

    def along_paths(self, explorer: Explorer) -> Witness | None:
        """Try ever more trips, with z3 to find the registers that give them."""
        models = Models(explorer.draft, (), self.inputs, self._solver)
        for trips in self._trip_counts():
            facts, footprint = path_with_trips(explorer, trips)
            for model in islice(models.meeting(list(facts), footprint, trips, False), 1):
                if witness := self._first(self._completions(model, trips)):
                    return witness
        return None

    def steered(self, lines: Set[int]) -> Witness | None:
        """Try inputs that get to these lines of the original, and make the accesses swapped there meet."""
        return self._first(steered_trials(self.inputs, self._try, lines))

    def aimed(self, lines: Set[int]) -> Witness | None:
        """Try inputs that get to a loop on these lines of the original, which differs from some state."""
        witness = self._first(aimed_trials(self.inputs, self._try, lines))
        if self._ended:
            witness = witness or self.steered(lines)
        self._aimed, self._unended = True, 0  # these runs were cut short early
        return witness

    @property
    def cannot_run(self) -> bool:
        """Whether the search has stopped because no run of the original ends."""
        return self._aimed and not self._ended and self._unended >= UNENDED_FUEL

    def has_seen(self, failure: Failure) -> bool:
        """Whether the runs so far have gone round each pipelined loop on the path where it is stuck."""
        shape, lines = self._pair.shapes[PIPELINED], failure.lines(PIPELINED)
        blocks = (
            shape.cfg.blocks[n] for header in self._unseen[PIPELINED] for n in shape.loops[header].cycle
        )
        return all(lines.isdisjoint(each.line for each in block.code) for block in blocks)

    def _trip_counts(self) -> Iterator[int]:
        trips = 0
        while trips <= self.inputs.most_trips:
            yield trips
            trips += 1 + trips // 12

    def _completions(self, model: Input, trips: int) -> Iterator[Trial | None]:
        fuel = min(max(8 * self.inputs.size * (trips + 64), self._fuel(trips)), RUN_FUEL.most)
        # A model fixes data that does not matter too, and a 0 there can hide the difference.
        placing = {
            n: v for n, v in model.registers.items() if n in self.inputs.steering or n in self.inputs.pointers
        }
        parts = [model, Input(placing, model.memory, model.opaque), Input(model.registers)]
        for part in [part for number, part in enumerate(parts) if part not in parts[:number]]:
            ways = [counts | dict(part.registers) for few in (1, 3) for counts in self.inputs.counts(few)[:2]]
            for counts in {tuple(counts.items()): counts for counts in ways}.values():
                if plain := self._run(counts, trips, "small", fuel, model=part):
                    yield from self._variations(plain, counts, trips, fuel, part)
                elif fuel == RUN_FUEL.most:
                    self.doubt = self.doubt or f"an input from z3 gave no whole run within {RUN_FUEL}"

    def _run(
        self,
        fixed: Mapping[str, int],
        trips: int,
        style: Style,
        fuel: int,
        seed: int = 0,
        model: Input | None = None,
    ) -> Trial | None:
        registers, fill = self.inputs.state(fixed, trips, style, seed)
        start = Input(registers, model.memory, model.opaque) if model else Input(registers)
        return self._try(self.exactness.as_needed(start), fuel, fill)

    def _try(self, start: Input, fuel: int, fill: Fill | None = None) -> Trial | None:
        self._clock.left()
        if self.cannot_run:
            return None
        start = start._replace(schedule=self._schedule) if self._schedule else start
        trial = try_input(self._pair, start, fuel, fill, self._clock.left, self._count_fuel)
        if trial and not trial.difference and not trial.pipelined.ended:
            cfg = self._pair.pipelined_cfg
            line = None if cfg.staged else endless_line(self._prover, cfg, trial.pipelined)
            if line is not None:
                return trial._replace(difference=Difference("endless", line=line))
            steering = ", ".join(f"{name} = {start.registers[name]}" for name in self.inputs.steering[:6])
            self.doubt = (
                self.doubt
                or f"with {steering or 'some inputs'} the pipelined program runs far longer than the original"
            )
        return trial

    def _count_fuel(self, original: Run) -> None:
        self._ended |= original.ended
        self._unended += original.executed

    def _first(self, trials: Iterable[Trial | None]) -> Witness | None:
        for tried in trials if self._patience > 0 else ():
            if trial := tried and self._truly_differing(tried):
                self.unprovable = True
                replayed = self._replay(trial.start) if self._replay else None
                if witness := self._believe(trial, replayed):
                    return self._smaller(witness)
                if replayed is False and (witness := self._with_other_data(trial)):
                    return witness
                self._patience -= trial.original.executed + trial.pipelined.executed + 1000
                if self._patience <= 0:
                    break
        return None

    def _with_other_data(self, doubted: Trial) -> Witness | None:
        """The programs compute different things on this path, which other data may show on the machine."""
        if not self._screening.applies:
            return self._shrunk(doubted)  # small data can show what large data hides, as by saturating
        for start in self._screening.suspects(doubted, "doubted"):
            tried = self._try(self.exactness.as_needed(start), 4 * doubted.original.executed)
            if (
                (trial := tried and self._truly_differing(tried))
                and self._replay
                and self._replay(trial.start)
            ):
                return self._believe(trial, True)
        return None

    def _truly_differing(self, trial: Trial) -> Trial | None:
        if not (trial.difference and is_admitted(self._pair, trial)):
            return None
        true = self.exactness.truly(trial)
        return true if true is trial or (true and is_admitted(self._pair, true)) else None

    def _smaller(self, witness: Witness) -> Witness:
        if self._lifted and witness.rests_on_opaque:
            return witness  # a real instruction is less likely than a made-up one to tell zeros apart
        return self._shrunk(witness.trial) or witness

    def _shrunk(self, trial: Trial) -> Witness | None:
        small = self._shrink(self._least_sizes(trial))
        if small is trial or not is_admitted(self._pair, small):
            return None
        return self._believe(small, self._replay(small.start) if self._replay else None)

    def _believe(self, trial: Trial, replayed: bool | None) -> Witness | None:
        """The witness, unless the real instructions show no difference, or may well show none."""
        assert trial.difference
        if replayed is False:
            self.doubt = self._unconfirmed
            return None
        if replayed or not (self._lifted and (trial.original.opaque or trial.pipelined.opaque)):
            return Witness(
                trial, trial.difference, bool(replayed), not replayed and self._needs_opaque(trial)
            )
        evidence = Evidence(self._pair, trial, self._scalable)
        if difference := evidence.believed():
            return Witness(trial._replace(difference=difference), difference, False, evidence.made_up)
        names = " and ".join(f"`{name}`" for name in evidence.instructions[:4])
        self.doubt = f"the programs differ only on values made up for {names}, whose meaning is not modelled"
        return None

    def _needs_opaque(self, trial: Trial) -> bool:
        if not (trial.original.opaque or trial.pipelined.opaque):
            return False
        plain = self._try(trial.start._replace(opaque=_Zeros()), 2 * trial.original.executed)
        return not (plain and plain.difference)

    def _shrink(self, trial: Trial) -> Trial:
        """Clear as much data as the difference allows, in ever smaller groups, and make the rest small."""
        fixed = {*self.inputs.pointers, *self.inputs.steering}
        cells: dict[str | tuple[int, ...], None] = {
            name: None for name, value in trial.start.registers.items() if value and name not in fixed
        }
        for instruction, address, value, _ in trial.original.accesses:
            if value and isinstance(instruction, Load):
                cells[
                    tuple(byte_addresses(address, instruction.width // 8, self._pair.original.pointer_width))
                ] = None
        cost = trial.original.executed + trial.pipelined.executed
        groups = [(list(cells), 0)] if cells else []
        spare = 1 if cost < 10 * _SHRINKING_FUEL else 0
        for _ in range(_SHRINKING_FUEL // (cost + 60) + spare):
            if not groups:
                break
            group, value = groups.pop(0)
            registers, memory = dict(trial.start.registers), dict(trial.start.memory)
            for cell in group:
                if isinstance(cell, str):
                    registers[cell] = min(value, registers[cell])
                elif any(memory.get(byte) for byte in cell[value:]):
                    memory.update(dict.fromkeys(cell, 0) | {cell[0]: value})
            smaller = self._try(
                trial.start._replace(registers=registers, memory=memory), trial.original.executed
            )
            if smaller and smaller.difference:
                trial = smaller
            elif len(group) > 1:
                groups += [(group[: len(group) // 2], 0), (group[len(group) // 2 :], 0)]
            elif not value and _bits(trial.start, group[0]).bit_count() > 12:
                groups.append((group, 1))
        return trial


def _bits(start: Input, cell: str | tuple[int, ...]) -> int:
    if isinstance(cell, str):
        return start.registers[cell]
    return int.from_bytes(bytes(start.memory.get(byte, 0) for byte in cell), "little")
