"""Runs one program of a kernel's grid on true tensors. It knows nothing of how kernels are lifted."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import isqrt, prod
from typing import Any, Literal, NamedTuple

from validator.frontends.mlir.triton import elements
from validator.frontends.mlir.triton.elements import Elements, Tensor, Undefined, Unrunnable, first_undefined
from validator.frontends.mlir.triton.nodes import DIVISIONS, Block, Kernel, Node, TileType
from validator.limits import TILE_ELEMENTS


class Fault(Exception):
    def __init__(self, node: Node, kind: Literal["order", "extra", "value"], cause: str) -> None:
        self.node, self.kind, self.cause = node, kind, cause


class TooLong(Unrunnable):
    pass


class Access(NamedTuple):
    node: Node
    addresses: list[int]


@dataclass(eq=False)
class _Buffer:
    number: int
    tensor: Tensor
    copy: Access | None = None
    group: int = 0
    """The number that the group of its copy has, or will have once it is committed."""
    dot: int = 0
    """The number of the last asynchronous dot that reads it."""


class _View(NamedTuple):
    buffers: Sequence[_Buffer]
    orders: tuple[list[int], ...] = ()


class _Unfinished(NamedTuple):
    """The result of an asynchronous dot, with that dot's number."""

    tensor: Tensor
    dot: int


@dataclass(eq=False)
class Run:
    kernel: Kernel
    grid: Mapping[str, int]
    contents: Callable[[int, TileType], float]
    """What memory holds at first."""
    most_trips: int
    charge: Callable[[int], object]
    """Is told how many elements each operation is about to work on."""
    within: Run | None = None
    """The original's run, if this is not."""
    types: dict[int, TileType] = field(default_factory=dict)
    """The element at each address that was touched."""
    initial: dict[int, float] = field(default_factory=dict)
    stored: dict[int, Any] = field(default_factory=dict)
    accesses: list[Access] = field(default_factory=list)
    loaded: list[tuple[Access, Elements]] = field(default_factory=list)
    trips: int = 0
    hazard: Undefined | None = None
    """The first read of a buffer that was not ready."""

    def __post_init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._rings: dict[Node, list[_Buffer]] = {}
        self._groups = self._dots = self._finished_dots = 0
        self._left = {"copies": 0, "dots": 0}
        """How many the latest wait of each kind left pending."""
        self._groups_at_wait = 0

    def start(self, arguments: Sequence[float]) -> None:
        """Raises `Fault` and `Unrunnable`."""
        given = [Tensor(kind, [each]) for kind, each in zip(self.kernel.inputs, arguments, strict=True)]
        try:
            self._block(self.kernel.body, given)
        except (ArithmeticError, ValueError, TypeError, IndexError, AttributeError):
            # Such as a logarithm of zero, or a token or a buffer in the place of a tensor.
            raise Unrunnable from None

    def _block(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        self._define(block.arguments, arguments)
        for node in block.nodes:
            sizes = [kind.size for kind in node.types]
            if max(sizes, default=0) > TILE_ELEMENTS:
                raise Unrunnable
            self.charge(isqrt(prod(sizes[:3])) // 4 if node.name.endswith("dot") else sum(sizes))
            operands = [self._values[name.removesuffix("#0")] for name in node.operands]
            if node.name.endswith((".yield", ".return", ".condition")):
                return operands
            self._define(node.results, self._operate(node, operands))
        return []

    def _define(self, names: Sequence[str], values: Sequence[Any]) -> None:
        self._values.update(zip([name.removesuffix("#0") for name in names], values, strict=False))

    def _operate(self, node: Node, operands: list[Any]) -> Sequence[Any]:
        match node.name:
            case "scf.for":
                return self._loop(node, operands)
            case "scf.while":
                while self._number(node, (passed := self._block(node.blocks[0], operands))[0]):
                    self._count_trip()
                    operands = self._block(node.blocks[1], passed[1:])
                return passed[1:]
            case "scf.if":
                arms = node.blocks[0 if self._number(node, operands[0]) else 1 :]
                return self._block(arms[0], ()) if arms else []
            case "llvm.intr.assume":
                if not self._number(node, operands[0]):
                    raise Fault(node, "extra", "assumes something that is false")
                return []
            case "ttng.warp_group_dot":
                return [self._group_dot(node, operands)]
            case "ttng.warp_group_dot_wait":
                self._left["dots"] = node.number("pendings")
                self._finished_dots = max(self._finished_dots, self._dots - self._left["dots"])
                return operands
        operands = [self._finished(node, each) for each in operands]
        if node.name.startswith("ttg.") and node.name != "ttg.convert_layout":
            return [self._shared(node, operands)]
        if node.name == "tt.load":
            return [self._load(node, *operands)]
        if node.name == "tt.store":
            self._store(node, *operands)
            return []
        return self._reduce(node, operands) if node.name == "tt.reduce" else [self._compute(node, operands)]

    def _number(self, node: Node, value: Any) -> int:
        if type(number := self._finished(node, value).elements[0]) is Undefined:
            raise Fault(number.node, "order", number.cause)
        return int(number)

    def _count_trip(self) -> None:
        self.trips += 1
        if self.trips > self.most_trips:
            raise TooLong

    def _loop(self, node: Node, operands: list[Any]) -> list[Any]:
        start, end, step = (self._number(node, each) for each in operands[:3])
        kind, carried = operands[0].type, operands[3:]
        if step <= 0:
            raise Fault(node, "extra", f"has a step of {step}")
        if not self.within and (end - start) // step > self.most_trips:
            raise TooLong
        for index in range(start, end, step):
            self._count_trip()
            carried = self._block(node.blocks[0], [Tensor(kind, [index]), *carried])
            if index + step >= 1 << kind.width - 1:
                raise Unrunnable
        return carried

    def _compute(self, node: Node, operands: list[Any]) -> Any:
        kind = node.result_types[0]
        match node.name:
            case "arith.constant":
                return elements.constant(node)
            case "ub.poison":
                return Tensor(kind, [Undefined(node, "is poison")] * kind.size)
            case "tt.make_range":
                return Tensor(kind, list(range(node.number("start"), node.number("end"))))
            case "tt.get_program_id" | "tt.get_num_programs":
                return Tensor(kind, [self.grid[f"%{node.name.removeprefix('tt.get_')}_{node.words[0]}"]])
            case "tt.splat" | "tt.unsplat" | "tt.broadcast" | "tt.expand_dims" | "ttg.convert_layout":
                return elements.broadcast(operands[0], kind)
            case "tt.reshape" if "allow_reorder" not in node.words:
                return elements.broadcast(operands[0], kind)
            case "tt.bitcast" if kind.is_pointer:
                return Tensor(kind, operands[0].elements)
            case "tt.trans":
                return elements.transposed(operands[0], node.numbers("order"))
            case "tt.dot":
                return elements.dot(*operands)
            case "tt.addptr":
                (kind, starts), size = operands[0], operands[0].type.pointee.bytes
                if undefined := first_undefined(starts, operands[1].elements):
                    return Tensor(kind, [undefined] * kind.size)
                return Tensor(
                    kind, [at + n * size for at, n in zip(starts, operands[1].elements, strict=True)]
                )
            case "arith.select" if len(operands[0].elements) == 1:
                return operands[1 if self._number(node, operands[0]) else 2]
            case "arith.select":
                rows = zip(*[each.elements for each in operands], strict=True)
                return Tensor(
                    operands[1].type, [c if type(c) is Undefined else a if c else b for c, a, b in rows]
                )
        if (
            not node.name.startswith(("arith.", "math.", "tt.approx_", "tt.precise_"))
            or len(node.results) != 1
        ):
            raise Unrunnable
        if node.name in DIVISIONS and not kind.shape and operands[1].elements == [0]:
            raise Fault(
                node,
                "extra",
                "divides by zero, which the original does not; LLVM may assume that this never happens",
            )
        return Tensor(kind, elements.by_element(node, operands, kind))

    def _reduce(self, node: Node, operands: list[Tensor]) -> list[Tensor]:
        """Neighbouring slices are combined in turn, with the region run on a whole slice at once."""
        kinds, axis = node.result_types, node.number("axis")
        size, columns = kinds[0].size, [elements.slices(each, axis) for each in operands]
        if len(operands) != 1 or len(node.blocks[0].nodes) != 2:
            raise Unrunnable
        total, (column,) = columns[0][:size], columns
        for at in range(size, len(column), size):
            halves = Tensor(kinds[0], total), Tensor(kinds[0], column[at : at + size])
            total = self._block(node.blocks[0], halves)[0].elements
        return [Tensor(kinds[0], total)]

    def _touch(self, node: Node, pointers: Tensor, mask: Tensor | None) -> tuple[Access, Sequence[int]]:
        """With the numbers of the true lanes."""
        kind, writing = pointers.type.pointee._replace(shape=()), node.name == "tt.store"
        lanes = [n for n, bit in enumerate(mask.elements) if bit] if mask else range(pointers.type.size)
        access = Access(node, [pointers.elements[n] for n in lanes])
        if undefined := first_undefined(access.addresses, mask.elements if mask else []):
            raise Fault(undefined.node, "order", undefined.cause)
        if any(self.types.setdefault(at, kind) != kind for at in access.addresses):
            raise Unrunnable
        if self.within:
            allowed = self.within.stored if writing else self.within.types
            if (stray := next((at for at in access.addresses if at not in allowed), None)) is not None:
                verb = "write" if writing else "touch"
                cause = f"{'writes' if writing else 'reads'} global memory at {stray:#x}"
                raise Fault(node, "extra", f"{cause}, which the original does not {verb}")
        self.accesses.append(access)
        return access, lanes

    def _load(
        self, node: Node, pointers: Tensor, mask: Tensor | None = None, other: Tensor | None = None
    ) -> Tensor:
        kind, (access, lanes) = pointers.type.pointee, self._touch(node, pointers, mask)
        if kind.is_float and kind.width == 8:
            raise Unrunnable
        stored, initial = self.stored, self.initial
        initial.update({at: self.contents(at, kind) for at in access.addresses if at not in stored})
        found = [stored[at] if at in stored else initial[at] for at in access.addresses]
        self.loaded.append((access, found))
        result = (
            [*other.elements] if other else [Undefined(node, "leaves masked lanes undefined")] * kind.size
        )
        for lane, value in zip(lanes, found, strict=True):
            result[lane] = value
        return Tensor(kind, result)

    def _store(self, node: Node, pointers: Tensor, tensor: Tensor, mask: Tensor | None = None) -> None:
        access, lanes = self._touch(node, pointers, mask)
        if len(set(access.addresses)) < len(lanes):  # the lanes race
            raise Unrunnable
        self.stored.update(zip(access.addresses, [tensor.elements[n] for n in lanes], strict=True))

    def _buffers(self) -> list[_Buffer]:
        return [buffer for ring in self._rings.values() for buffer in ring]

    def _in_flight(self, buffer: _Buffer) -> str:
        assert buffer.copy
        start = f"buffer {buffer.number} while its copy is in flight"
        if buffer.group > self._groups:
            return f"{start}: the copy on line {buffer.copy.node.line} was never committed"
        if buffer.group > self._groups_at_wait:
            return f"{start}: no wait follows the commit of the copy on line {buffer.copy.node.line}"
        left, most = self._left["copies"], self._groups_at_wait - buffer.group
        return f"{start}: the wait leaves {left} group{'s' * (left != 1)} pending, and at most {most} may be"

    def _slot(self, node: Node, view: _View) -> _Buffer:
        if not view.buffers:
            raise Fault(node, "extra", "uses a buffer outside its ring")
        return view.buffers[0]

    def _read(self, node: Node, view: _View) -> Tensor:
        tensor = (buffer := self._slot(node, view)).tensor
        if buffer.copy:
            undefined = Undefined(node, f"reads {self._in_flight(buffer)}")
            self.hazard, tensor = (
                self.hazard or undefined,
                Tensor(tensor.type, [undefined] * tensor.type.size),
            )
        elif not tensor.elements:
            undefined = Undefined(node, f"reads buffer {buffer.number}, which nothing has filled")
            tensor = Tensor(tensor.type, [undefined] * tensor.type.size)
        for order in view.orders:
            tensor = elements.transposed(tensor, order)
        return tensor

    def _claim(self, node: Node, buffer: _Buffer, verb: str) -> _Buffer:
        if buffer.copy:
            raise Fault(node, "order", f"{verb} {self._in_flight(buffer)}")
        if buffer.dot > self._finished_dots:
            left, most = self._dots - self._finished_dots, self._dots - buffer.dot
            cause = f"{verb} buffer {buffer.number} while an asynchronous dot is reading it"
            raise Fault(node, "order", f"{cause}: {left} may still be pending, and at most {most} may be")
        return buffer

    def _shared(self, node: Node, operands: list[Any]) -> Any:
        match node.name:
            case "ttg.local_alloc":
                for buffer in self._rings.get(node, ()):
                    self._claim(node, buffer, "overwrites")
                first = operands[0] if operands else Tensor(node.types[-1], [])
                self._rings[node] = [_Buffer(0, first)]
                return _View(self._rings[node])
            case "ttg.memdesc_index":
                ring, index = operands[0].buffers, self._number(node, operands[1])
                if (
                    ring[0].tensor.type.shape != (kind := node.types[-1]).shape
                ):  # only now is it seen to be a ring
                    ring[:] = [_Buffer(n, Tensor(kind, [])) for n in range(node.types[0].shape[0])]
                return _View(ring[index : index + 1] if index >= 0 else [])
            case "ttg.memdesc_trans":
                return operands[0]._replace(orders=(*operands[0].orders, node.numbers("order")))
            case "ttg.local_load":
                return self._read(node, operands[0])
            case "ttg.local_store":
                self._claim(node, self._slot(node, operands[1]), "overwrites").tensor = operands[0]
            case "ttg.local_dealloc":
                for buffer in operands[0].buffers:
                    self._claim(node, buffer, "frees")
            case "ttg.async_copy_global_to_local":
                self._copy(node, operands)
            case "ttg.async_commit_group":
                self._groups += 1
            case "ttg.async_wait":
                self._left["copies"], self._groups_at_wait = node.number("num"), self._groups
                for buffer in self._buffers():
                    if buffer.group <= self._groups - self._left["copies"]:
                        buffer.copy = None
            case _:
                raise Unrunnable
        return None

    def _copy(self, node: Node, operands: list[Any]) -> None:
        mask, other = (None if (n := node.after(word)) is None else operands[n] for word in ("mask", "other"))
        kind = operands[0].type.pointee
        tensor = self._load(
            node, operands[0], mask, other if self.kernel.is_amd else Tensor(kind, [0] * kind.size)
        )
        buffer = self._slot(node, operands[1])
        if self.kernel.is_amd and buffer.copy and not (buffer.copy.addresses and self.accesses[-1].addresses):
            raise Unrunnable  # a copy with no true lane may write nothing
        self._claim(node, buffer, "overwrites")
        buffer.tensor, buffer.copy, buffer.group = tensor, self.accesses[-1], self._groups + 1

    def _group_dot(self, node: Node, operands: list[Any]) -> Tensor | _Unfinished:
        a, b = (
            self._read(node, each) if type(each) is _View else self._finished(node, each)
            for each in operands[:2]
        )
        sums = operands[2].tensor if type(operands[2]) is _Unfinished else operands[2]
        if operands[3:] and not self._number(node, operands[3]):
            sums = Tensor(sums.type, [0] * sums.type.size)
        if not node.is_async:
            return elements.dot(a, b, sums)
        self._dots += 1
        for view in operands[:2]:
            if type(view) is _View:
                self._slot(node, view).dot = self._dots
        return _Unfinished(elements.dot(a, b, sums), self._dots)

    def _finished(self, node: Node, value: Any) -> Any:
        if type(value) is not _Unfinished:
            return value
        if value.dot <= self._finished_dots:
            return value.tensor
        undefined = Undefined(node, "uses the result of an asynchronous dot that no wait has finished")
        return Tensor(value.tensor.type, [undefined] * value.tensor.type.size)
