"""Runs one program of the grid. Whatever a GPU leaves open is garbage, and nothing ends before its wait."""

import re
from dataclasses import dataclass

import numpy as np

from tests.support.mlir.triton_oracle import values
from tests.support.mlir.triton_oracle.memory import Fault
from tests.support.mlir.triton_oracle.text import VALUE, shape_and_element, split
from tests.support.mlir.triton_oracle.values import dtype_of, pointee

WIDEST_COPY = 16  # bytes
TOKEN = np.array(0)


class TooLong(Exception):
    """A loop has more trips than the run allows."""


@dataclass
class Buffer:
    """A view of an allocation. It has no cells if its index was out of range."""

    allocation: object
    cells: np.ndarray | None


@dataclass(eq=False)
class Copy:
    target: Buffer
    addresses: np.ndarray
    data: np.ndarray


@dataclass(eq=False)
class Dot:
    operation: object
    reads: list
    result: np.ndarray
    accumulator: "Dot | None"
    spoilt: bool = False


class Machine:
    """`noise` makes the garbage, which is zeros without it. `grid` has `program_id_x` and so on."""

    def __init__(self, kernel, memory, grid, most_trips, noise=None):
        self.kernel, self.memory, self.grid = kernel, memory, grid
        self.most_trips, self.noise = most_trips, noise
        self.values, self.allocations, self.freed = {}, {}, set()
        self.groups, self.uncommitted, self.dots = [], [], []
        self.trips = []

    def run(self, arguments):
        with np.errstate(all="ignore"):
            types = self.kernel.body.arguments.values()
            given = [np.array(value, dtype_of(type_)) for value, type_ in zip(arguments, types, strict=True)]
            self.block(self.kernel.body, given)

    def garbage(self, shape, dtype):
        if not self.noise:
            return np.zeros(shape, dtype)
        if dtype.kind == "b":
            return self.noise.integers(0, 2, shape).astype(bool)
        raw = self.noise.bytes(int(np.prod(shape)) * dtype.itemsize)
        return np.frombuffer(raw, dtype).reshape(shape).copy()

    def garbage_like(self, array):
        return self.garbage(array.shape, array.dtype)

    def block(self, block, arguments):
        """Gives what the block's last operation hands on."""
        self.values.update(zip(block.arguments, arguments, strict=True))
        for operation in block.operations:
            operands = [self.values[name] for name in operation.operands]
            if operation.name in ("scf.yield", "scf.condition", "tt.reduce.return", "tt.return"):
                return operands
            if not operation.name.startswith(("scf.", "ttng.")):
                operands = [self.settled(operand) for operand in operands]
            results = self.execute(operation, operands)
            if "tt." in operation.text and not values.keeps_hints(operation, results):
                if not self.memory.original:
                    raise Fault("breaks a hint")
                results = self.garbage_like(results)  # Harmless, if it was computed ahead and is never used.
            results = results if isinstance(results, list) else [results]
            self.values.update(zip(operation.results, results, strict=False))
        return []

    def settled(self, value):
        """A dot's registers hold nothing defined, until a wait hands them on."""
        return self.garbage_like(value.result) if isinstance(value, Dot) else value

    def execute(self, operation, operands):
        name = operation.name
        if name == "arith.select" and not operands[0].shape:
            return operands[1] if operands[0] else operands[2]
        if name in values.OF_OPERANDS:
            result = values.OF_OPERANDS[name](*operands)
        elif name in values.OF_OPERATION:
            result = values.OF_OPERATION[name](operation, *operands)
        elif name in values.DIVISIONS:
            a, b = operands
            overflows = name.endswith("si") & (a == np.iinfo(a.dtype).min) & (b == -1)
            if ((b == 0) | overflows).any():
                raise Fault("makes an undefined division")
            result = values.DIVISIONS[name](a, b)
        else:
            return getattr(self, name.replace(".", "_"))(operation, *operands)
        return np.asarray(result).astype(dtype_of(operation.type), copy=False)

    # Control

    def scf_for(self, operation, start, end, step, *carried):
        if step <= 0:
            raise Fault("has a loop whose step is not positive")
        indexes = range(int(start), int(end), int(step))
        if len(indexes) > self.most_trips and not self.memory.original:
            raise TooLong
        if indexes and indexes[-1] + int(step) > np.iinfo(start.dtype).max:
            raise Fault("has a loop whose index overflows")
        self.trips.append(len(indexes))
        for index in indexes[: self.most_trips]:
            carried = self.block(operation.blocks[0], [np.array(index, start.dtype), *carried])
        if len(indexes) > self.most_trips:
            raise TooLong
        return list(carried)

    def scf_while(self, operation, *carried):
        for _ in range(self.most_trips + 1):
            going, *carried = self.block(operation.blocks[0], carried)
            if not going:
                return carried
            carried = self.block(operation.blocks[1], carried)
        raise TooLong

    def scf_if(self, operation, condition):
        chosen = operation.blocks[:1] if condition else operation.blocks[1:]
        return self.block(chosen[0], []) if chosen else []

    def llvm_intr_assume(self, operation, condition):
        if not condition:
            raise Fault("assumes what is false")

    def ub_poison(self, operation):
        if "memdesc" in operation.type:
            return Buffer(None, None)
        return self.garbage(shape_and_element(operation.type)[0], dtype_of(operation.type))

    def tt_get_program_id(self, operation):
        return np.array(self.grid[f"program_id_{operation.text}"], np.int32)

    def tt_get_num_programs(self, operation):
        return np.array(self.grid[f"num_programs_{operation.text}"], np.int32)

    def tt_reduce(self, operation, *tensors):
        tensors = [np.moveaxis(tensor, operation.number("axis"), 0) for tensor in tensors]
        while half := len(tensors[0]) // 2:
            halves = [each[:half] for each in tensors] + [each[half:] for each in tensors]
            tensors = self.block(operation.blocks[0], halves)
        return [np.asarray(each[0]) for each in tensors]

    # Global memory

    def tt_load(self, operation, pointers, mask=True, other=None):
        dtype, mask = pointee(operation.types[0]), np.broadcast_to(mask, pointers.shape)
        if other is None:
            other = np.empty(pointers.shape, dtype) if mask.all() else self.garbage(pointers.shape, dtype)
        result = np.array(other)
        result[mask] = self.memory.load(pointers[mask], dtype)
        return result

    def tt_store(self, operation, pointers, data, mask=True):
        mask = np.broadcast_to(mask, pointers.shape)
        self.memory.store(pointers[mask], data[mask])
        for copy in self.copies():
            raced = np.isin(copy.addresses // WIDEST_COPY, pointers[mask] // WIDEST_COPY)
            if raced.any():
                now = self.memory.load(copy.addresses[raced], copy.data.dtype)
                copy.data[raced] = np.where(now == copy.data[raced], now, self.garbage_like(now))

    # Shared memory

    def copies(self):
        return [copy for group in (*self.groups, self.uncommitted) for copy in group]

    def cells(self, buffer):
        if buffer.cells is None or buffer.allocation in self.freed:
            raise Fault("uses a buffer that is not there")
        return buffer.cells

    def overwrite(self, buffer, data):
        """Spoils what is in flight on the buffer, and tells whether a copy was."""
        cells = self.cells(buffer)
        for dot in self.dots:
            dot.spoilt |= any(np.shares_memory(cells, read.cells) for read in dot.reads)
        racing = [copy for copy in self.copies() if np.shares_memory(cells, copy.target.cells)]
        for copy in racing:
            copy.data = self.garbage_like(copy.data)
        cells[...] = self.garbage_like(cells) if racing or data is None else data
        return bool(racing)

    def ttg_local_alloc(self, operation, data=None):
        # An allocation in a loop gets the same memory on each trip.
        if operation not in self.allocations:
            shape = shape_and_element(operation.type)[0]
            self.allocations[operation] = Buffer(operation, np.empty(shape, dtype_of(operation.type)))
        self.freed.discard(operation)
        self.overwrite(self.allocations[operation], data)
        return self.allocations[operation]

    def ttg_local_dealloc(self, operation, buffer):
        if self.overwrite(buffer, None):
            raise Fault("frees a buffer while its copy is in flight")
        self.freed.add(buffer.allocation)

    def ttg_memdesc_index(self, operation, ring, index):
        inside = ring.cells is not None and 0 <= index < len(ring.cells)
        return Buffer(ring.allocation, ring.cells[int(index)] if inside else None)

    def ttg_memdesc_trans(self, operation, buffer):
        cells = None if buffer.cells is None else values.transpose(operation, buffer.cells)
        return Buffer(buffer.allocation, cells)

    def ttg_local_load(self, operation, buffer, token=None):
        if buffer.cells is None:
            return self.ub_poison(operation)
        return self.cells(buffer).copy()

    def ttg_local_store(self, operation, data, buffer):
        self.overwrite(buffer, data)

    # Asynchronous copies

    def vectorised(self, operation, pointers, mask):
        """The lowering trusts `contiguity`: a vector goes by its first pointer and its first mask bit."""
        size = pointee(operation.types[0]).itemsize
        layout = split(operation.types[0].removeprefix("tensor<")[:-1], ",")[-1]
        layout = self.kernel.layouts.get(layout, layout)
        blocked = re.match(r"#ttg\.blocked<\{sizePerThread = \[(.*?)\].*order = \[(\d+)", layout)
        if not blocked:
            return pointers, mask
        axis = int(blocked[2])
        held = min(int(blocked[1].split(",")[axis]), pointers.shape[axis])
        width = min(operation.number("contiguity", 1), WIDEST_COPY // size, held)
        lanes = np.arange(pointers.shape[axis])
        pointers, mask = (each.take(lanes - lanes % width, axis) for each in (pointers, mask))
        if (pointers[mask] % (width * size)).any():
            raise Fault("copies a misaligned vector")
        return (pointers.swapaxes(axis, -1) + lanes % width * size).swapaxes(axis, -1), mask

    def ttg_async_copy_global_to_local(self, operation, pointers, buffer, *rest):
        given = dict(zip(re.findall(rf"(mask|other) {VALUE}", operation.text), rest, strict=True))
        mask = np.broadcast_to(given.get("mask", True), pointers.shape)
        pointers, mask = self.vectorised(operation, pointers, mask)
        # NVIDIA's cp.async fills the masked lanes with zeros. AMD skips them, and stores any `other`.
        other = given.get("other") if self.kernel.amd else np.zeros_like(self.cells(buffer))
        data = self.tt_load(operation, pointers, mask, other)
        if self.overwrite(buffer, None):
            data = self.garbage_like(data)
        self.uncommitted.append(Copy(buffer, np.where(mask, pointers, -1), data))
        return TOKEN

    def ttg_async_commit_group(self, operation, *tokens):
        self.groups.append(self.uncommitted)
        self.uncommitted = []
        return TOKEN

    def ttg_async_wait(self, operation, *tokens):
        # Triton 3.9 lowers the count alone: to cp.async.wait_group, and to wait.asyncmark on gfx950.
        while len(self.groups) > operation.number("num"):
            for copy in self.groups.pop(0):
                copy.target.cells[...] = copy.data
        return TOKEN

    # Asynchronous dots

    def ttng_warp_group_dot(self, operation, a, b, c, use_c=True):
        if not isinstance(a, Buffer):
            for earlier in self.dots:  # The registers of its first operand have been written again.
                earlier.spoilt |= earlier.operation is operation
        reads = [each for each in (a, b) if isinstance(each, Buffer)]
        a, b = (self.cells(each) if isinstance(each, Buffer) else self.settled(each) for each in (a, b))
        start = c.result if isinstance(c, Dot) else c
        result = values.dot(a, b, start if use_c else np.zeros_like(start))
        dot = Dot(operation, reads, result, c if isinstance(c, Dot) and use_c else None)
        self.dots.append(dot)
        return dot if "isAsync = true" in operation.text else self.finish_dots(0, [dot])

    def ttng_warp_group_dot_wait(self, operation, *operands):
        return self.finish_dots(operation.number("pendings"), operands)

    def finish_dots(self, pendings, operands):
        while len(self.dots) > pendings:
            dot = self.dots.pop(0)
            dot.spoilt |= bool(dot.accumulator and dot.accumulator.spoilt)
        return [each.result if self.is_ready(each) else each for each in operands]

    def is_ready(self, value):
        return isinstance(value, Dot) and value not in self.dots and not value.spoilt
