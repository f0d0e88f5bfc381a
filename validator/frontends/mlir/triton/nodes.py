"""A Triton function as a tree of operations, which the lifter and the runner both follow."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple

from validator.frontends.deadline import tick
from validator.frontends.mlir import forms
from validator.frontends.mlir.modules import Function, Module, located
from validator.frontends.mlir.operation import MlirBlock, dictionary
from validator.frontends.mlir.syntax import (
    Group,
    Item,
    Items,
    Malformed,
    Statement,
    Unmodelled,
    is_value,
    opens,
    show,
    split,
    walk,
)
from validator.limits import MAX_NESTING

_FEATURES = {
    "warp specialisation": r"warp_specialize|warp_yield|warp_return|^nvws\.",
    "TMA": r"tma|tdm|descriptor|tensormap",
    "mbarriers": r"_barrier|barrier_|mbarrier",
    "tensor memory": r"tmem|tc_gen5",
}
_SCHEDULING = re.compile(
    r"loop\.(stage|cluster)|amd\.pipeliner_part|operandSegmentSizes"
    r"|tt\.(num_stages|scheduled_max_stage|latency|self_latency)"
)
"""Attributes that only steer the pipeliner."""
_ELEMENT = re.compile(r"i(1|8|16|32|64)|b?f(16)|f(32|64)|f(8)E\w+")
_SHAPED = re.compile(r"(tensor|!ttg\.memdesc|)<((?:[1-9]\d{0,8}x)+)([^,]+)(?:,(.*))?>")
_LONGEST_ALIAS = 1 << 14
DIVISIONS = {
    f"arith.{name}" for name in ("divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi")
}
TOKEN = "!ttg.async.token"


class TileType(NamedTuple):
    """A scalar has no dimensions. The `layout` says which thread or bank holds each element."""

    element: str
    width: int
    shape: tuple[int, ...] = ()
    layout: str = ""

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def is_pointer(self) -> bool:
        return self.element.startswith("!tt.ptr")

    @property
    def is_float(self) -> bool:
        return self.element[0] in "fb"

    @property
    def pointee(self) -> TileType:
        """What a load through these pointers gives."""
        if not self.is_pointer:
            raise Malformed(f"expected pointers, not `{self}`")
        kind = _element(self.element[len("!tt.ptr<") : -1])
        if kind.is_pointer:
            raise Unmodelled("a pointer to pointers")
        return kind._replace(shape=self.shape)

    @property
    def bytes(self) -> int:
        return max(self.width // 8, 1)

    def __str__(self) -> str:
        return "".join(f"{size}x" for size in self.shape) + self.element


class Block(NamedTuple):
    arguments: Sequence[str]
    nodes: Sequence[Node]


@dataclass(eq=False, slots=True)
class Node:
    name: str
    results: tuple[str, ...]
    line: int
    operands: list[str] = field(default_factory=list)
    words: list[str] = field(default_factory=list)
    """All that stands before the types but attributes and commas, with `%` for each operand."""
    attributes: dict[str, str] = field(default_factory=dict)
    types: list[TileType] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)

    def after(self, keyword: str) -> int | None:
        """Which operand follows a word such as `mask`."""
        return self.words[: self.words.index(keyword)].count("%") if keyword in self.words else None

    def number(self, name: str) -> int:
        if not (found := re.fullmatch(r"(-?\d{1,18})(:i\d+)?", self.attributes.get(name, ""))):
            raise Malformed(f"`{self.name}` needs a number as its `{name}`")
        return int(found[1])

    def numbers(self, name: str) -> list[int]:
        """Of an attribute such as `array<i32: 1, 0>`."""
        return [
            int(each) for each in re.findall(r"\d{1,18}", self.attributes.get(name, "").partition(":")[2])
        ]

    @property
    def is_async(self) -> bool:
        return self.name == "ttng.warp_group_dot" and self.attributes.get("isAsync", "false") != "false"

    @property
    def result_types(self) -> list[TileType]:
        if not self.types:
            raise Malformed(f"`{self.name}` lacks its type")
        if self.name in ("arith.cmpi", "arith.cmpf"):
            return [self.types[0]._replace(element="i1", width=1)]
        if self.name == "tt.unsplat":
            return [self.types[0]._replace(shape=(), layout="")]
        if self.name == "tt.load":
            return [self.types[0].pointee]
        count = len(self.results)
        if self.name == "scf.for":
            return self.types[:count]
        return self.types[-1:] * count if self.name == "tt.split" else self.types[-count:]


class Kernel(NamedTuple):
    body: Block
    inputs: list[TileType]
    remarks: dict[tuple[str, str], int]
    is_amd: bool


def every(block: Block) -> Iterator[Node]:
    for node in block.nodes:
        yield node
        for inner in node.blocks:
            yield from every(inner)


def _element(text: str) -> TileType:
    if text.startswith("!tt.ptr<") and "tensor" not in text and "," not in text:
        return TileType(text, 64)
    if text == TOKEN:
        return TileType(text, 1)
    if not (found := _ELEMENT.fullmatch(text)):
        raise Unmodelled(f"the type `{text[:60]}`" + " (TMA)" * ("tensordesc" in text))
    return TileType(text, int(found[found.lastindex or 0]))


def read_kernel(module: Module, function: Function) -> Kernel:
    """Raises `Refused` and `InputError`."""
    for statement in walk([function.statement]):
        for feature, pattern in _FEATURES.items():
            if re.search(pattern, statement.name):
                with located(module.source, statement.line):
                    raise Unmodelled(f"`{statement.name}` ({feature})")
    with located(module.source, function.statement.line):
        reader, signature = _Reader(module), module.signature(function)
        if not signature.body or len(signature.body.arguments) != len(signature.inputs):
            raise Malformed(f"`{function.name}` needs a body, and a name for each argument")
        context = dict(function.context)
        if not (target := context.get("ttg.target", "")).startswith(('"cuda:', '"hip:')):
            raise Unmodelled("a kernel whose `ttg.target` is neither `cuda` nor `hip`")
        inputs = [reader.type(each) for each in signature.inputs]
        if signature.outputs or any(each.shape for each in inputs):
            raise Unmodelled("a function that takes tensors or has results")
        return Kernel(reader.body(signature.body), inputs, signature.remarks, "hip" in target)


class _Reader:
    def __init__(self, module: Module) -> None:
        self.module, self._types, self._aliases = module, dict[Items, TileType](), dict[str, str]()
        for name, items in module.aliases.items():  # each may use those before it
            self._aliases[name] = self.text(items)
            if len(self._aliases[name]) > _LONGEST_ALIAS:
                raise Unmodelled(f"an alias that stands for more than {_LONGEST_ALIAS:,} characters")

    def text(self, items: Sequence[Item]) -> str:
        """With no aliases, since each file numbers its own."""
        text = re.sub(r'("(?:[^"\\]|\\.)*")| ', r"\1", show(items))
        return re.sub(r"[#!][\w$.]+", lambda found: self._aliases.get(found[0], found[0]), text)

    def type(self, items: Items) -> TileType:
        if items not in self._types:
            if shaped := _SHAPED.fullmatch(text := self.text(items)):
                shape = tuple(map(int, shaped[2].split("x")[:-1]))
                layout = (shaped[4] or "") if shaped[1] == "tensor" else ""
                self._types[items] = _element(shaped[3])._replace(shape=shape, layout=layout)
            else:
                self._types[items] = _element(text)
        return self._types[items]

    def block(self, block: MlirBlock, depth: int = 0) -> Block:
        if depth >= MAX_NESTING // 8:
            raise Unmodelled(f"a nest of {depth} regions")
        nodes = []
        for statement in block.statements:
            tick()
            with located(self.module.source, statement.line):
                nodes.append(self.node(statement, depth))
        return Block(block.arguments, nodes)

    def body(self, block: MlirBlock) -> Block:
        """An early `return` makes several blocks. They become the arms of `scf.if`s that end the kernel."""
        labelled, current = {"": list[Statement]()}, ""
        for statement in block.statements:
            if statement.name.startswith("^"):
                current = statement.name
                if current in labelled or any(isinstance(each, Group) for each in statement.items):
                    with located(self.module.source, statement.line):
                        raise Unmodelled("a block with arguments, or with the name of another,")
            labelled.setdefault(current, []).extend([statement] * (statement.name != current))
        return Block(block.arguments, self._from("", labelled, 0))

    def _from(self, label: str, labelled: dict[str, list[Statement]], depth: int) -> list[Node]:
        """A block that does more than return is taken out, since it may be reached in only one way."""
        if label not in labelled:
            raise Unmodelled("a block that several others lead to")
        statements = (
            labelled[label]
            if [each.name for each in labelled[label]] == ["tt.return"]
            else labelled.pop(label)
        )
        if not statements or (last := statements[-1]).name != "cf.cond_br":
            return [*self.block(MlirBlock((), statements), depth).nodes]
        nodes = [*self.block(MlirBlock((), statements[:-1]), depth).nodes]
        with located(self.module.source, last.line):
            match last.items:
                case (str(condition), ",", str(taken), ",", str(other)):
                    arms = [self._from(each, labelled, depth + 1) for each in (taken, other)]
                case _:
                    raise Unmodelled("this form of `cf.cond_br`")
        blocks = [Block((), arm[:-1] if arm and arm[-1].name == "tt.return" else arm) for arm in arms]
        return [*nodes, Node("scf.if", (), last.line, [condition], blocks=blocks)]

    def node(self, statement: Statement, depth: int) -> Node:
        node = Node(statement.name, statement.results, statement.line)
        if statement.name.startswith("^"):
            raise Unmodelled("a second block")
        if statement.generic and not statement.regions:
            raise Unmodelled(f"the generic form of `{node.name}`")
        if statement.generic or node.name in ("scf.for", "scf.if", "scf.while"):
            op = forms.read(statement, self.module.aliases)
            node.operands, attributes, types = op.operands, op.attributes, op.types
            node.blocks = [self.block(each, depth + 1) for each in op.blocks]
        elif statement.regions:
            raise Unmodelled(f"the operation `{node.name}`")
        else:
            attributes, types = self._custom(node, statement.items)
        node.types = [self.type(each) for each in types]
        if node.words in (["true"], ["false"]):
            node.types = [_element("i1")]
        node.attributes = {k: self.text(v) for k, v in attributes.items() if not _SCHEDULING.fullmatch(k)}
        return node

    def _custom(self, node: Node, items: Items) -> tuple[dict[str, Items], list[Items]]:
        head, *tail = split(items, ":") or [()]
        attributes: dict[str, Items] = {}
        for item in head:
            if isinstance(item, Group) and item.opener == "{":
                attributes |= dictionary(item.items)
                continue
            for part in item.items if isinstance(item, Group) and item.opener in ("[", "(") else (item,):
                node.operands += [str(part)] * is_value(part)
                node.words += [] if part == "," else ["%" if is_value(part) else self.text([part])]
        if any("%" in word for word in node.words if word != "%" and word[0] != '"') or len(tail) > 1:
            raise Unmodelled(f"this form of `{node.name}`")
        types: list[Items] = []
        for item in tail[0] if tail else ():
            if isinstance(item, Group) and opens(item, "("):
                types += split(item.items)
            elif item not in (",", "->", "to", "*"):
                types.append((item,))
        return attributes, types
