"""A copy's `contiguity` and the hints that it rests on."""

import random

import pytest

from validator import Source, validate
from validator.frontends.mlir.modules import Module
from validator.frontends.mlir.triton.axes import Axes
from validator.frontends.mlir.triton.nodes import read_kernel

BLOCKED = "#ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>"
LOAD = "%v = tt.load %from, %mask, %zero : POINTERS"
COPY = """%b = ttg.local_alloc : () -> BUFFER
%t = ttg.async_copy_global_to_local %from, %b mask %mask {contiguity = COUNT : i32} : POINTERS -> BUFFER
%group = ttg.async_commit_group tokens %t
%w = ttg.async_wait %group {num = 0 : i32}
%v = ttg.local_load %b : BUFFER -> TILE
ttg.local_dealloc %b : BUFFER"""
PLAIN = {
    "OFFSETS": "%offsets = arith.addi %range, %evens : INTEGERS",
    "MASK": "slt, %range, %evens",
    "STEP": "%evens",
    "ALIGNMENT": "16",
    "LAYOUT": BLOCKED,
}
KERNEL = """// validate: noalias %x, %y
module attributes {ttg.target = "cuda:80"} {
tt.func public @k(%x: !tt.ptr<f32> {tt.divisibility = ALIGNMENT : i32}, %y: !tt.ptr<f32>,
    %even: i32 {tt.divisibility = 16 : i32}, %any: i32) {
%c0 = arith.constant 0 : i32
%c1 = arith.constant 1 : i32
%twos = arith.constant dense<2> : INTEGERS
%zero = arith.constant dense<0.000000e+00> : TILE
%range = tt.make_range {end = 128 : i32, start = 0 : i32} : INTEGERS
%evens = tt.splat %even : i32 -> INTEGERS
%anys = tt.splat %any : i32 -> INTEGERS
OFFSETS
%mask = arith.cmpi MASK : INTEGERS
%base = tt.splat %x : !tt.ptr<f32> -> POINTERS
%to = tt.splat %y : !tt.ptr<f32> -> POINTERS
%first = tt.addptr %base, %offsets : POINTERS, INTEGERS
%last = scf.for %i = %c0 to %any step %c1 iter_args(%from = %first) -> (POINTERS) : i32 {
ACCESS
tt.store %to, %v : POINTERS
%next = tt.addptr %from, STEP : POINTERS, INTEGERS
scf.yield %next : POINTERS
}
tt.return
}
}
"""
TYPES = {
    "TILE": "tensor<128xf32, LAYOUT>",
    "INTEGERS": "tensor<128xi32, LAYOUT>",
    "POINTERS": "tensor<128x!tt.ptr<f32>, LAYOUT>",
    "BUFFER": "!ttg.memdesc<128xf32, #shared, #smem, mutable>",
}


def kernel(access, **changes):
    text = KERNEL.replace("ACCESS", access)
    parts = PLAIN | changes
    for name, part in [*parts.items(), *TYPES.items(), ("LAYOUT", parts["LAYOUT"])]:
        text = text.replace(name, part)
    return Source.of(text, "k.mlir")


@pytest.fixture(autouse=True)
def proof_alone(monkeypatch):
    monkeypatch.setattr("validator.frontends.mlir.triton.Kernels._refute", lambda *_: None)


def linear(registers):
    return f"#ttg.linear<{{register = {registers}, lane = [[8], [16], [32], [64]], warp = [], block = []}}>"


@pytest.mark.parametrize(
    ("changes", "widest"),
    [
        ({}, 4),
        ({"ALIGNMENT": "8"}, 2),
        ({"LAYOUT": BLOCKED.replace("[4]", "[2]")}, 2),
        ({"LAYOUT": linear([[1], [2], [4]])}, 4),
        ({"LAYOUT": linear([[1], [4], [2]])}, 2),
        ({"STEP": "%twos"}, 2),
        ({"STEP": "%range"}, 1),
        ({"MASK": "sgt, %evens, %range"}, 4),
        ({"MASK": "sle, %range, %evens"}, 1),
        ({"MASK": "slt, %range, %anys"}, 1),
        ({"OFFSETS": "%offsets = arith.addi %range, %anys : INTEGERS"}, 1),
        ({"OFFSETS": "%offsets = arith.addi %range, %anys {tt.divisibility = dense<2>} : INTEGERS"}, 2),
        ({"OFFSETS": "%offsets = arith.subi %evens, %range : INTEGERS"}, 1),
        ({"OFFSETS": "%offsets = arith.muli %range, %twos : INTEGERS"}, 1),
        ({"OFFSETS": "%offsets = arith.remsi %range, %evens : INTEGERS"}, 4),
    ],
)
def test_a_copy_is_as_wide_as_can_be_shown(changes, widest):
    right, wrong = (
        validate(
            kernel(LOAD, **changes), kernel(COPY.replace("COUNT", str(count)), **changes), diagnose=False
        )
        for count in (widest, 2 * widest)
    )
    assert (right.verdict, wrong.verdict) == ("valid", "unknown")
    assert f"bear out {widest}," in wrong.reason


def test_a_hint_stays_on_its_value():
    two = (
        "%offsets = arith.addi %range, %anys {} : INTEGERS\n%other = arith.addi %range, %evens {} : INTEGERS"
    )
    hint, copy = "{tt.divisibility = dense<32>}", COPY.replace("COUNT", "1")
    first, second, neither = two.format(hint, ""), two.format("", hint), two.format("", "")
    verdicts = [
        validate(kernel(LOAD, OFFSETS=second), kernel(copy, OFFSETS=each), diagnose=False).verdict
        for each in (second, neither, first)
    ]
    assert verdicts == ["valid", "valid", "unknown"]


OPERATIONS = {
    **{"addi": int.__add__, "subi": int.__sub__, "muli": int.__mul__, "minsi": min, "maxsi": max},
    **{"andi": int.__and__, "ori": int.__or__, "xori": int.__xor__},
    **{"divui": int.__floordiv__, "remui": int.__mod__, "shli": int.__lshift__, "shrui": int.__rshift__},
    **{f"u{name}": getattr(int, f"__{name}__") for name in ("lt", "le", "gt", "ge")},
}


def random_tensors(rng):
    """Operations, and the elements of each result."""
    lines, values = [], {"%range": list(range(128)), "%twos": [2] * 128}
    values |= {"%evens": [16 * rng.randrange(9)] * 128, "%anys": [rng.randrange(99)] * 128}
    for n in range(60):
        name, (*_, last) = rng.choice(list(OPERATIONS)), values
        a, b, c = rng.choice(["%range", last]), *rng.choices([*list(values)[:4], last], k=2)
        if (name[:3] in ("div", "rem") and 0 in values[b]) or (name[:2] == "sh" and max(values[b]) > 9):
            continue
        result, line = (
            list(map(OPERATIONS[name], values[a], values[b])),
            f"%r{n} = arith.{name} {a}, {b} : INTEGERS",
        )
        if name[0] == "u":
            result = [x if bit else y for bit, x, y in zip(result, values[a], values[c], strict=True)]
            line = f"%m{n} = arith.cmpi {name}, {a}, {b} : INTEGERS\n"
            line += f"%r{n} = arith.select %m{n}, {a}, {c} : tensor<128xi1>, INTEGERS"
        if 0 <= min(result) <= max(result) < 1 << 30:
            lines.append(line + f"\n%use{n} = arith.addi %r{n}, %r{n} : INTEGERS")
            values[f"%r{n}"] = result
    return "\n".join(lines), values


def test_what_is_worked_out_is_true_of_the_elements():
    rng, grouped = random.Random(1), 0
    for _ in range(20):
        text, values = random_tensors(rng)
        module = Module(source := kernel(LOAD, OFFSETS=text))
        for node, given in Axes(read_kernel(module, module.functions["k"]), source).operands.items():
            if node.results and node.results[0].startswith("%use"):
                (run, start, same), elements = given[0].along(0), values[node.operands[0]]
                assert all(each == elements[n - n % run] + n % run for n, each in enumerate(elements))
                assert all(each == elements[n - n % same] for n, each in enumerate(elements))
                assert all(each % start == 0 for each in elements[::run])
                grouped += run > 1 or 1 < same < 128
    assert grouped > 100
