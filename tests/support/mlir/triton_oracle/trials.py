"""Finds launches on which the original is defined, and holds another kernel to what it did."""

import random
import re
from collections import Counter
from functools import lru_cache

import numpy as np

from tests.support.mlir.triton_oracle.machine import Machine, TooLong
from tests.support.mlir.triton_oracle.memory import PAGE, Fault, Memory
from tests.support.mlir.triton_oracle.text import read
from tests.support.mlir.triton_oracle.values import dtype_of, pointee

AREA = 1 << 40
MOST_TRIPS = 16
USUAL_TRIPS = 9
INT_MAX = 2**31 - 1


def _integer(rng, unit, multiple):
    if rng.random() < 0.1:
        value = rng.choice((-1, -unit, -INT_MAX - 1, -INT_MAX + unit, INT_MAX, INT_MAX - 2 * unit, 2**30 - 1))
    else:
        unit = rng.choice((unit, unit, 16, 64))
        value = max(unit, multiple) * rng.randrange(USUAL_TRIPS) + rng.choice((0, 0, rng.randrange(unit)))
    return value - value % multiple


def _grid(rng, amd):
    grid = {}
    for axis in "xyz":
        most = 2**26 if amd else INT_MAX if axis == "x" else 65535
        count = most if rng.random() < 0.05 else rng.choice((1, 1, 2, 3, 8, 16))
        grid |= {
            f"num_programs_{axis}": count,
            f"program_id_{axis}": rng.choice((0, 0, rng.randrange(count))),
        }
    return grid


def _pointer(rng, number, type_, multiple, may_overlap):
    if not may_overlap:
        return (number + 1) * AREA
    size = pointee(type_).itemsize
    return (100 + size) * AREA + rng.choice((0, 1, 128, 256, 512)) * max(multiple, size)


def _holds(condition, launch):
    """Enough of the language of `assume` for comparisons that `&&` and `||` join."""
    python = condition.replace("&&", " and ").replace("||", " or ")
    return eval(re.sub(r"%\w+|\b[a-z]+_\w+", lambda name: str(launch[name[0]]), python))


class Trial:
    """A launch, and the original's run on it."""

    def __init__(self, kernel, launch, seed):
        self.launch, self.seed = launch, seed
        self.first_pages = {}
        self.memory, other = Memory(self.fill), Memory(self.fill)
        self.trips = self.run(kernel, self.memory, MOST_TRIPS, np.random.default_rng(seed)).trips
        self.run(kernel, other, MOST_TRIPS, None)
        if other.touched.keys() != self.memory.touched.keys():
            raise Fault("takes an address from garbage")
        # A byte that depends on the garbage may be anything.
        self.defined = {number: self.memory.page(number) == other.page(number) for number in other.written}

    def fill(self, number, dtype):
        if number not in self.first_pages:
            rng, count = np.random.default_rng([self.seed, number % 2**64]), PAGE // dtype.itemsize
            if dtype.kind == "f":
                contents = rng.uniform(-1, 1, count)
            elif dtype.itemsize == 8:
                contents = rng.integers(200, 2000, count) * AREA  # They may serve as pointers.
            else:
                contents = rng.integers(0, USUAL_TRIPS, count) * 16
            self.first_pages[number] = contents.astype(dtype).view(np.uint8)
        return self.first_pages[number]

    def run(self, kernel, memory, most_trips, noise):
        machine = Machine(kernel, memory, self.launch, most_trips, noise)
        machine.run(self.launch["arguments"])
        return machine

    def difference(self, kernel):
        memory = Memory(self.fill, self.memory)
        try:
            self.run(kernel, memory, 10 * MOST_TRIPS, np.random.default_rng(self.seed + 1))
        except Fault as fault:
            return str(fault)
        except TooLong:
            return "has far more trips"
        for number, defined in self.defined.items():
            if (defined & (memory.page(number) != self.memory.page(number))).any():
                return "stores other values"
        return None


def _launch(rng, kernel, apart):
    unit, overlapping = rng.choice((1, 1, 16, 32, 64, 256, 512)), rng.random() < 0.3
    launch = _grid(rng, kernel.amd)
    for number, (name, type_) in enumerate(kernel.body.arguments.items()):
        multiple = kernel.multiples[name]
        if type_.startswith("!tt.ptr"):
            launch[name] = _pointer(rng, number, type_, multiple, overlapping and name not in apart)
        else:
            launch[name] = rng.random() if dtype_of(type_).kind == "f" else _integer(rng, unit, multiple)
    return launch | {"arguments": [launch[name] for name in kernel.body.arguments]}


@lru_cache(maxsize=64)
def trials(original, draws=500, each=10):
    """A few launches for each number of trips, and each edge of a type at which there are none."""
    kernel, rng = read(original), random.Random(0)
    apart = re.findall(r"%\w+", " ".join(re.findall(r"// validate: noalias (.*)", original)))
    assumed = re.findall(r"// validate: assume (.*)", original)
    found, seen = [], Counter()
    for seed in range(draws):
        launch = _launch(rng, kernel, apart)
        if not all(_holds(condition, launch) for condition in assumed):
            continue
        try:
            trial = Trial(kernel, launch, seed)
        except (Fault, TooLong):
            continue
        edges = tuple(np.sign(value) * (2**29 < abs(value) <= 2**31) for value in launch["arguments"])
        trips = frozenset(min(count, USUAL_TRIPS) for count in trial.trips if count)
        seen[kind := trips or edges] += len(trips) or 1
        if seen[kind] <= max(each, len(trips)):
            found.append(trial)
    return sorted(found, key=lambda trial: sum(trial.trips))


def difference(original, pipelined):
    """How the pipelined kernel's text differs in a run from the original's, or None."""
    kernel = read(pipelined)
    for trial in trials(original):
        if found := trial.difference(kernel):
            return f"{found}, with trips {trial.trips}"
    return None
