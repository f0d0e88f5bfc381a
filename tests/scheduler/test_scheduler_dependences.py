from itertools import product
from random import Random

import pytest

from tests.support.scheduler.checks import counted, only_loop
from validator.ir.analysis.affine import Form
from validator.ir.analysis.graphs import reachable
from validator.scheduler import memory
from validator.scheduler.memory import Footprint, conflicts


@pytest.mark.parametrize(("back", "rec_mii"), [(1, 7), (2, 4), (3, 3), (7, 1), (0, 1), (-1, 1)])
def test_a_recurrence_through_memory_has_its_exact_distance(back, rec_mii):
    # load 3 + mul 3 + store 1, over `back` iterations
    loop = only_loop(
        counted(f"u = load [x + i*8 + {-8 * back}]", "v = mul u, k", "store [x + i*8], v", head="")
    )
    assert loop.rec_mii == rec_mii


def test_addresses_are_followed_through_arithmetic():
    lines = ("t = shl i, 3", "a = add x, t", "u = load [a - 16]", "v = mul u, k", "store [x + i*8], v")
    assert only_loop(counted(*lines, head="")).rec_mii == 4


@pytest.mark.parametrize(("head", "rec_mii"), [("", 9), ("noalias x", 1), ("noalias y", 1), ("noalias z", 9)])
def test_noalias_removes_the_dependence_between_arrays(head, rec_mii):
    loop = only_loop(counted("u = load [x + i*8]", "v = fmul u, a", "store [y + i*8], v", head=head))
    assert loop.rec_mii == rec_mii


def test_a_stride_in_a_register_may_be_zero():
    loop = only_loop(counted("u = load [x]", "v = mul u, k", "store [x], v", "x = add x, stride"))
    assert loop.rec_mii == 7


def test_increments_do_not_hold_accesses_back():
    loop = only_loop(counted("u = load [x]", "v = fdiv u, a", "store [x], v", "x = add x, 8"))
    assert (loop.rec_mii, loop.ii) == (1, 8)
    assert loop.cycles[3] < loop.ii < loop.cycles[2]


def test_the_binding_recurrence_is_named_in_order():
    loop = only_loop(counted("a = fmul c, k", "u = load [x]", "b = fadd a, u", "c = b"))
    assert [loop.instructions[edge.source].instruction.line for edge in loop.recurrence] == [3, 5, 6]
    assert (loop.rec_mii, loop.res_mii, loop.ii) == (10, 2, 10)


@pytest.mark.parametrize(
    ("lines", "resource", "res_mii"),
    [
        (["a = fdiv p, q", "b = fadd p, q"], ("fpu", 9, 1), 9),
        ([f"a{n} = load [x]" for n in range(5)], ("mem", 5, 2), 3),
        (["a = load [x]", "b = load [x]", "c = mul p, q", "d = fadd p, q"], (None, 5, 4), 2),
    ],
)
def test_the_busiest_resource_sets_res_mii(lines, resource, res_mii):
    loop = only_loop(counted(*lines))
    assert (loop.resource, loop.res_mii) == (resource, res_mii)


def test_distances_agree_with_counting_bytes():
    for gap, stride, sizes in product(range(-20, 21), (-8, -3, 0, 1, 4, 8), [(1, 8), (4, 4), (8, 2)]):
        store = Footprint(0, True, Form.of("p"), sizes[0], stride, None)
        load = Footprint(1, False, Form(store.address.terms, gap), sizes[1], stride, None)
        found = {(c.first.node, c.second.node): c.distance for c in conflicts([store, load], 64)}
        for first, second in ((store, load), (load, store)):
            touched = set(range(first.address.constant, first.address.constant + first.size))
            starts = ((d, second.address.constant + d * stride) for d in range(first.node, 40))
            expected = next((d for d, at in starts if touched & set(range(at, at + second.size))), None)
            assert found.get((first.node, second.node)) == expected, (gap, stride, sizes)


def test_accesses_that_may_alias_stay_ordered_with_few_edges():
    random = Random(1)
    accesses = [Footprint(n, random.random() < 0.4, Form.of(f"p{n}"), 8, 8, None) for n in range(200)]
    edges = [c for c in conflicts(accesses, 64) if c.distance == 0]
    before = [set() for _ in accesses]
    for edge in sorted(edges, key=lambda edge: edge.second.node):
        before[edge.second.node] |= {edge.first.node, *before[edge.first.node]}
    for first, second in product(accesses, repeat=2):
        ordered = first.node < second.node and (first.is_store or second.is_store)
        assert not ordered or first.node in before[second.node]
    assert len(edges) < 2 * len(accesses)


@pytest.mark.parametrize("stride", [0, 4, -4, 8, -12, 2, None])
def test_many_accesses_to_one_array_keep_every_order_with_few_edges(stride, monkeypatch):
    random = Random(stride or 1)
    accesses = [
        Footprint(node, random.random() < 0.4, Form((), random.randrange(-9, 9)), size, stride, None)
        for node in range(70)
        for size in [random.choice([2, 4, 4])]
    ]
    few = {(a.node, b.node, distance) for a, b, distance, _ in conflicts(accesses, 64)}
    monkeypatch.setattr(memory, "_FEW", 1000)
    every = {(a.node, b.node, distance) for a, b, distance, _ in conflicts(accesses, 64)}
    assert few <= every and (len(few) < len(every) or stride == 2)
    following = {node: [(b, far) for a, b, far in few if a == node] for node in range(70)}
    for first in range(70):
        found = reachable(
            [(first, 0)], lambda at: [(b, at[1] + far) for b, far in following[at[0]] if at[1] + far < 12]
        )
        for _, second, distance in (edge for edge in every if edge[0] == first):
            assert any((second, far) in found for far in range(distance + 1))
