"""Alias labels for the original's accesses, from their memory operands and the IR that those point to."""

from __future__ import annotations

import re
from typing import NamedTuple, TypeVar

from validator.frontends.mir.llvm_ir import NAME, IrModule, base_value, keywords, split_arguments
from validator.frontends.mir.scopes import Group, Scopes
from validator.frontends.mir.syntax import Function, MirBlock
from validator.frontends.mir.tbaa import Tag, Types
from validator.frontends.promises import Reason
from validator.ir import Alias

_Key = TypeVar("_Key")
_CONSTANT = "constant memory"
_FROM_ELSEWHERE = ("load", "call", "invoke", "inttoptr", "extractvalue")
_PLACE = re.compile(
    rf"\b(?:from|into|on) (?:%ir\.({NAME})|(@{NAME})|`([^`]*)`|(%fixed-stack\.\d+)"
    r"|(constant-pool|got|jump-table)\b)"
)


class _MemoryOperand(NamedTuple):
    roots: frozenset[str]
    """What the address may be based on: IR values and stack slots. The empty name is anything."""
    constant: bool
    stores: bool
    tag: Tag | None
    scopes: frozenset[str]
    apart_from: frozenset[str]


class AliasFacts:
    def __init__(self, module: IrModule, function: Function) -> None:
        self._module, self.ir, self._types = module, module.function(function.document.name), Types(module)
        texts = {each.memory for block in function.blocks.values() for each in block.instructions}
        self._accesses: dict[str, tuple[_MemoryOperand, ...]] = {}
        everything = [access for text in texts for access in self.operands(text)]
        self._has_constants = any(access.constant for access in everything)
        self._objects = {access.roots: name for access in everything if (name := self._region(access.roots))}
        tags = sorted({access.tag for access in everything if access.tag})
        self._tags = _distinct({tag: f"tbaa {self._types.describe(tag)}" for tag in tags})
        self._scopes = Scopes(self.ir)
        groups = sorted(
            {group for each in everything for group in self._scopes.groups(each.scopes)}, key=sorted
        )
        self._groups = _distinct({group: self._scopes.describe(group) for group in groups})
        self._brief = {group for group in groups if not self._scopes.spans_call(group)}
        self._per_loop = {block.label: self._spanning(block) for block in function.blocks.values()}
        self.brief_scopes = frozenset[str]().union(*self._brief.difference(*self._per_loop.values()))
        """Those that last for one run of one block."""
        self.restarts = {
            entry
            for label, spanning in self._per_loop.items()
            if spanning
            for entry in self._scopes.restarts(function.blocks[label])
        }
        """Blocks at whose start both programs must agree on memory, as some labels do not reach across."""
        self._labels: dict[tuple[_MemoryOperand, str], Alias] = {}

    def _spanning(self, block: MirBlock) -> set[Group]:
        """The scopes that last for a run of this block as a loop, though not for the call."""
        if not self._brief:
            return set()
        accesses = (access for each in block.instructions for access in self._accesses[each.memory])
        used = {group for access in accesses for group in self._scopes.groups(access.scopes)}
        return {group for group in used & self._brief if self._scopes.spans_loop(group, block)}

    def label(self, block: str, memory: str) -> Alias | None:
        """What holds of every one of an instruction's memory operands."""
        labels, loop = [], block if self._per_loop[block] else ""
        for access in self._accesses[memory]:
            if (access, loop) not in self._labels:
                self._labels[access, loop] = self._label(access, loop)
            labels.append(self._labels[access, loop])
        inside, outside, local = zip(*[each[:3] for each in labels], strict=True)
        label = Alias(
            frozenset.intersection(*inside), frozenset.intersection(*outside), frozenset().union(*local)
        )
        return label if label.inside or label.outside else None

    def operands(self, memory: str) -> tuple[_MemoryOperand, ...]:
        if memory not in self._accesses:
            self._accesses[memory] = tuple(map(self._access, split_arguments(memory)))
        return self._accesses[memory]

    def reason_apart(self, first: str, second: str) -> Reason | None:
        """Why two single operands are apart whatever their offsets."""
        (a,), (b,) = self.operands(first), self.operands(second)
        if all(
            (self._kind(x) and self._apart(x, y)) or (self._kind(y) and self._apart(y, x))
            for x in a.roots
            for y in b.roots
        ):
            return Reason("the objects that they name", lasts=True)
        if a.tag and b.tag and self._types.apart(a.tag, b.tag):
            return Reason("their `!tbaa` types", lasts=True)
        groups = [
            group
            for x, y in ((a, b), (b, a))
            for group in self._scopes.groups(x.scopes)
            if group <= y.apart_from
        ]
        reasons = [Reason(self._scopes.describe(each), each.isdisjoint(self.brief_scopes)) for each in groups]
        return max(reasons, key=lambda reason: reason.lasts, default=None)

    def _access(self, text: str) -> _MemoryOperand:
        def metadata(kind: str) -> str:
            found = re.search(rf"!{kind} (!\d+)", text)
            return found[1] if found else ""

        roots, constant = frozenset({""}), False
        if place := _PLACE.search(text):
            value, variable, expression, slot, table = place.groups()
            pointer = f"%{value}" if value else variable or base_value(expression or "")
            roots = frozenset({f"slot {slot}"}) if slot else self.ir.roots(pointer)
            constant = bool(table) or all(self._module.variables.get(root) == "constant" for root in roots)
        words = keywords(text.partition("`")[0])
        constant = constant or "invariant" in words
        stores = not text or "store" in words
        scopes, apart_from = (
            frozenset(self._module.node(metadata(kind))) for kind in ("alias.scope", "noalias")
        )
        return _MemoryOperand(
            roots, constant and not stores, stores, self._types.tag(metadata("tbaa")), scopes, apart_from
        )

    def _label(self, access: _MemoryOperand, loop: str) -> Alias:
        spanning = self._per_loop.get(loop, set())
        scopes = {
            group: f"{name} in {loop}" if group in spanning else name for group, name in self._groups.items()
        }
        inside = {self._objects.get(access.roots), access.tag and self._tags[access.tag]}
        inside |= {scopes[group] for group in self._scopes.groups(access.scopes)}
        outside = {
            name
            for objects, name in self._objects.items()
            if all(self._apart(known, root) for known in objects for root in access.roots)
        }
        outside |= {
            name for tag, name in self._tags.items() if access.tag and self._types.apart(tag, access.tag)
        }
        outside |= {name for group, name in scopes.items() if group <= access.apart_from}
        if access.constant:
            inside.add(_CONSTANT)
        elif access.stores and self._has_constants:
            outside.add(_CONSTANT)
        regions = frozenset(name for name in inside if name)
        local = {scopes[group] for group in self._brief - spanning}
        # An access may list its own scope in `!noalias`, but it is never apart from itself.
        return Alias(regions, frozenset(outside - regions), (regions | outside) & local)

    def _kind(self, root: str) -> str:
        """What sort of object a root names, if it is one that is known to differ from the others."""
        if root in self._module.variables:
            return "global"
        if keywords(self.ir.arguments.get(root, "")) & {"noalias", "byval"}:
            return "noalias"
        if self.ir.allocates(root):
            return "allocation"
        return "alloca" if self.ir.opcode(root) == "alloca" else ""

    def _region(self, roots: frozenset[str]) -> str:
        known = all(map(self._kind, roots))
        return " or ".join(f"{self._kind(root)} {root}" for root in sorted(roots)) if known else ""

    def _apart(self, known: str, root: str) -> bool:
        """Whether an address based on `root` stays clear of an object that has a kind."""
        if root == known or self._kind(root):
            return root != known
        if root.startswith("slot "):
            # An alloca that only holds a copy of a stack argument is given that argument's own slot.
            return self._kind(known) != "alloca" and "byval" not in keywords(self.ir.arguments.get(known, ""))
        if self._kind(known) == "global":
            return False
        if root in self.ir.arguments:
            return True
        return self.ir.opcode(root) in _FROM_ELSEWHERE and known not in self.ir.escaped


def _distinct(names: dict[_Key, str]) -> dict[_Key, str]:
    """Number the names that repeat, since a name is a region's identity."""
    counts: dict[str, int] = {}
    for key, name in names.items():
        counts[name] = counts.get(name, 0) + 1
        names[key] = name if counts[name] == 1 else f"{name} #{counts[name]}"
    return names
