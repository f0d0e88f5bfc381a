"""Machine descriptions, read from TOML."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from validator.documents import toml_in
from validator.ir import InputError, Instruction, Load, Op, Opaque, Source
from validator.ir.operations import OPERATIONS
from validator.ir.source import suggestion
from validator.limits import MAX_MACHINE_NUMBER

_BUNDLED = Path(__file__).with_name("machines")
_OPERATIONS = ("default", "load", "store", "branch", *OPERATIONS)


class Cost(NamedTuple):
    """An instruction holds one `unit` for `busy` cycles. Its result is ready after `latency`."""

    unit: str
    latency: int
    busy: int = 1


@dataclass(frozen=True, slots=True)
class Machine:
    name: str
    issue_width: int
    units: Mapping[str, int]
    ops: Mapping[str, Cost]
    source: Source = field(default=Source(), compare=False, repr=False)

    @property
    def branch(self) -> Cost | None:
        """None where a loop's test and branch are free."""
        return self.ops.get("branch")

    def cost(self, instruction: Instruction) -> Cost:
        if isinstance(instruction, Op):
            name = instruction.opcode
        elif isinstance(instruction, Opaque):
            name = f"@{instruction.name}"
        else:
            name = "load" if isinstance(instruction, Load) else "store"
        cost = self.ops.get(name) or self.ops.get("default")
        if cost is None:
            raise _error(self.source, ("ops",), f"[ops] lists neither `{name}` nor `default`")
        return cost


def bundled_machines() -> list[str]:
    return sorted(path.stem for path in _BUNDLED.glob("*.toml"))


def load_machine(machine: str | os.PathLike[str]) -> Machine:
    """A bundled machine by its name, or the one in a TOML file. Raises `InputError`."""
    if isinstance(machine, str) and re.fullmatch(r"[\w-]*", machine):
        return _bundled(machine)
    return parse_machine(Source.read(machine))


@cache
def _bundled(name: str) -> Machine:
    names = bundled_machines()
    if name not in names:
        choices = f"give {', '.join(names)} or a .toml file{suggestion(name, names)}"
        raise InputError(f"there is no bundled machine `{name}`; {choices}")
    return parse_machine(Source.read(_BUNDLED / f"{name}.toml"))


def parse_machine(source: Source) -> Machine:
    return _Reader(source).machine(toml_in(source))


class _Reader:
    """Checks a parsed document. A `path` is the keys that lead to a value."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def machine(self, document: dict[str, Any]) -> Machine:
        self.keys(document, (), required=("issue_width", "units", "ops"))
        width = self.number(document["issue_width"], ("issue_width",))
        listed = self.table(document["units"], ("units",))
        units = {name: self.number(count, ("units", name)) for name, count in listed.items()}
        ops: dict[str, Cost] = {}
        for key, entry in self.table(document["ops"], ("ops",)).items():
            name = key if key.startswith("@") else key.lower()
            if name not in _OPERATIONS and not name.startswith("@"):
                hint = suggestion(name, list(_OPERATIONS)) or f'; write `"@{key}"` if it is opaque'
                raise _error(self.source, ("ops", key), f"unknown operation `{key}`{hint}")
            if name in ops:
                raise _error(self.source, ("ops", key), f"`{name}` is listed twice")
            ops[name] = self.cost(entry, ("ops", key), units)
        return Machine(Path(self.source.name).stem, width, units, ops, self.source)

    def cost(self, entry: Any, path: tuple[str, ...], units: Collection[str]) -> Cost:
        has_result = path[-1].lower() != "branch"
        required = ("unit", "latency") if has_result else ("unit",)
        self.keys(self.table(entry, path), path, required, optional=("latency", "busy"))
        unit = entry["unit"]
        if not isinstance(unit, str) or unit not in units:
            cause = f"[units] has no `{unit}`{suggestion(str(unit), list(units))}"
            raise _error(self.source, (*path, "unit"), cause)
        return Cost(unit, *(self.number(entry.get(key, 1), (*path, key)) for key in ("latency", "busy")))

    def table(self, value: Any, path: tuple[str, ...]) -> dict[str, Any]:
        if not isinstance(value, dict) or not value:
            raise _error(self.source, path, f"`{'.'.join(path)}` must be a table with something in it")
        return value

    def keys(
        self,
        table: dict[str, Any],
        path: tuple[str, ...],
        required: tuple[str, ...],
        optional: tuple[str, ...] = (),
    ) -> None:
        known = list(dict.fromkeys(required + optional))
        for key in table:
            if key not in known:
                hint = suggestion(key, known) or f"; the keys here are {', '.join(known)}"
                raise _error(self.source, (*path, key), f"unknown key `{key}`{hint}")
        for key in required:
            if key not in table:
                raise _error(self.source, path, f"`{'.'.join((*path, key))}` is missing")

    def number(self, value: Any, path: tuple[str, ...]) -> int:
        if type(value) is not int or not 1 <= value <= MAX_MACHINE_NUMBER:
            cause = f"`{'.'.join(path)}` must be a whole number from 1 to {MAX_MACHINE_NUMBER}, not {value!r}"
            raise _error(self.source, path, cause)
        return value


def _error(source: Source, path: tuple[str, ...], cause: str) -> InputError:
    """tomllib keeps no positions, so look for each key of the path after the one before it."""
    text = re.sub(r"#.*", lambda comment: " " * len(comment[0]), source.text)
    start = end = 0
    for key in path:
        found = re.compile(rf"""(?<![\w@-]){re.escape(key)}(?=["']?[ \t]*[=.\]])""").search(text, end)
        if found:
            start, end = found.span()
    return source.error(cause, text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start))
