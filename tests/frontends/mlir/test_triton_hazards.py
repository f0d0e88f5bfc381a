"""Small kernels that are wrong in what later passes make of them, each beside one that is right."""

import pytest

from validator import Source, validate

LAYOUT = (
    "#ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [8, 4], warpsPerCTA = [4, 1], order = [1, 0]}>"
)
TYPES = {
    "TILE": "tensor<64x64xf32, #blocked>",
    "POINTERS": "tensor<64x64x!tt.ptr<f32>, #blocked>",
    "BUFFER": "!ttg.memdesc<64x64xf32, #shared, #smem, mutable>",
}


@pytest.fixture(autouse=True)
def proof_alone(monkeypatch):
    monkeypatch.setattr("validator.frontends.mlir.triton.Kernels._refute", lambda *_: None)


def kernel(body, target):
    text = f"""// validate: noalias %x, %y
#blocked = {LAYOUT}
#other = {LAYOUT.replace("[1, 0]", "[0, 1]").replace("[1, 4]", "[4, 1]")}
module attributes {{ttg.target = "{target}"}} {{
tt.func public @k(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>, %n: i32) {{
%c0 = arith.constant 0 : i32
%c1 = arith.constant 1 : i32
%zero = arith.constant dense<0.000000e+00> : TILE
%from = tt.splat %x : !tt.ptr<f32> -> POINTERS
%to = tt.splat %y : !tt.ptr<f32> -> POINTERS
{body}
tt.store %to, %v : POINTERS
tt.return
}}
}}
"""
    for name, kind in TYPES.items():
        text = text.replace(name, kind)
    return Source.of(text, "k.mlir")


def verdicts(original, *bodies, target="cuda:90"):
    return [
        validate(kernel(original, target), kernel(each, target), diagnose=False).verdict for each in bodies
    ]


LOAD = "%v = tt.load %from : POINTERS"
COPY = """%b = ttg.local_alloc : () -> BUFFER
%early = ttg.async_commit_group
%t = ttg.async_copy_global_to_local %from, %b : POINTERS -> BUFFER
%late = ttg.async_commit_group tokens %t
%w = ttg.async_wait %late {num = 0 : i32}
%v = ttg.local_load %b : BUFFER -> TILE
ttg.local_dealloc %b : BUFFER"""


def test_the_tokens_of_a_wait_count_on_amd():
    stale = COPY.replace("wait %late", "wait %early")
    assert verdicts(LOAD, COPY, stale, target="hip:gfx950") == ["valid", "unknown"]
    assert verdicts(LOAD, stale) == ["valid"]
    again = stale.replace("%v = ", "%again = ttg.async_wait %late {num = 0 : i32}\n%v = ")
    assert verdicts(LOAD, again, target="hip:gfx950") == ["valid"]


def test_a_hint_stays_on_its_kind_of_operation():
    body = "%k = arith.muli %n, %n {} : i32\n%j = arith.addi %n, %c1 {} : i32\n" + LOAD
    hint = "{tt.divisibility = 16 : i32}"
    assert verdicts(body.format(hint, ""), body.format("", ""), body.format("", hint)) == ["valid", "unknown"]


@pytest.mark.parametrize(
    "make",
    [
        "%NAME = ub.poison : i32\n",
        "%bNAME = ttg.local_alloc : () -> !ttg.memdesc<1xi32, #shared, #smem, mutable>\n"
        "%tNAME = ttg.local_load %bNAME : !ttg.memdesc<1xi32, #shared, #smem, mutable> -> tensor<1xi32>\n"
        "%NAME = tt.unsplat %tNAME : tensor<1xi32>\n",
    ],
)
def test_two_undefined_values_need_not_be_equal(make):
    start = make.replace("NAME", "p") + make.replace("NAME", "q")
    use = "%same = arith.cmpi eq, %p, %q : i32\n%l = tt.load %from : POINTERS\n"
    use += "%v = arith.select %same, %l, %zero : TILE"
    assert verdicts(LOAD, start + LOAD, start + use) == ["valid", "unknown"]


def test_a_hint_stays_on_its_floats():
    """Through equal pointers it is true, and follows from them."""
    hint, integers = "{tt.constancy = dense<4> : tensor<2xi32>}", "tensor<64x64xi32, #blocked>"
    start = "%row = tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32>\n"
    start += "%flat = tt.expand_dims %row {axis = 0 : i32} : tensor<64xi32> -> tensor<1x64xi32>\n"
    start += f"%all = tt.broadcast %flat : tensor<1x64xi32> -> {integers}\n"
    start += f"%apart = tt.addptr %from, %all : POINTERS, {integers}\n"
    for pointers, verdict in (("%from", "valid"), ("%apart", "unknown")):
        body = f"%w = tt.load %to {{}} : POINTERS\n%v = tt.load {pointers} {{}} : POINTERS"
        assert verdicts(start + body.format(hint, ""), start + body.format("", hint)) == [verdict]


def kept_if(bit):
    return f"%l = tt.load %from : POINTERS\n%v = arith.select {bit}, %l, %zero : TILE"


@pytest.mark.parametrize(
    "make",
    [
        "%p = ub.poison : i32\n",
        "%p = arith.shli %n, %n : i32\n",
        "%p = arith.addi %n, %n overflow<nsw> : i32\n",
        "%u = ub.poison : i32\n%t = tt.splat %u : i32 -> tensor<1xi32>\n%p = tt.unsplat %t : tensor<1xi32>\n",
    ],
)
def test_poison_spreads(make):
    make += "%true = arith.constant true\n%same = arith.cmpi eq, %p, %p : i32\n"
    unchosen = make + "%bit = arith.select %true, %true, %same : i1\n" + kept_if("%bit")
    branch = make + "scf.if %same {\n%k = arith.divsi %c0, %c1 : i32\n}\n" + LOAD
    assert verdicts(LOAD, unchosen, make + kept_if("%same"), branch) == ["valid", "unknown", "unknown"]


def test_the_poison_of_the_original_may_be_stored():
    body = "%p = arith.shli %c1, %n : i32\n%bit = arith.cmpi eq, %p, %n : i32\n" + kept_if("%bit")
    assert verdicts(body, "%k = arith.addi %n, %n : i32\n" + body) == ["valid"]


MASKED_OFF = "%false = arith.constant false\n%at = tt.int_to_ptr %wide : i64 -> !tt.ptr<i32>\n"
MASKED_OFF = (
    "%wide = arith.extsi %n : i32 to i64\n" + MASKED_OFF + "%p = tt.load %at, %false : !tt.ptr<i32>\n"
)


@pytest.mark.parametrize("original", [LOAD, MASKED_OFF + LOAD])
def test_two_masked_off_values_need_not_be_equal(original):
    start = MASKED_OFF + "%q = tt.load %at, %false : !tt.ptr<i32>\n%same = arith.cmpi eq, %p, %q : i32\n"
    assert verdicts(original, start + LOAD, start + kept_if("%same")) == ["valid", "unknown"]


def test_a_masked_off_value_may_change_from_trip_to_trip():
    loop = """%c2 = arith.constant 2 : i32
%r = scf.for %i = %c0 to %c2 step %c1 iter_args(%last = %c0) -> (i32) : i32 {
%q = tt.load %at, %false : !tt.ptr<i32>
%gap = arith.subi %q, %last : i32
scf.yield %gap : i32
}
%same = arith.cmpi eq, %r, %c0 : i32
"""
    assert verdicts(LOAD, MASKED_OFF + loop + LOAD, MASKED_OFF + loop + kept_if("%same")) == [
        "valid",
        "unknown",
    ]


def test_a_buffer_past_its_last_use_may_be_given_away():
    start = "%a = tt.load %from : POINTERS\n%b = ttg.local_alloc %a : (TILE) -> BUFFER\n"
    original = start + "%v = ttng.warp_group_dot %b, %b, %zero : BUFFER * BUFFER -> TILE"
    start += "%d = ttng.warp_group_dot %b, %b, %zero {isAsync = true} : BUFFER * BUFFER -> TILE\n"
    start += "%another = ttg.local_alloc %zero : (TILE) -> BUFFER\n"
    kept = start + "%v, %k = ttng.warp_group_dot_wait %d, %b {pendings = 0 : i32} : TILE, BUFFER"
    lost = start + "%v = ttng.warp_group_dot_wait %d {pendings = 0 : i32} : TILE"
    assert verdicts(original, kept, lost) == ["valid", "unknown"]


def test_a_dot_reads_its_registers_until_the_wait():
    loop = """%b = ttg.local_alloc %zero : (TILE) -> BUFFER
%r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> (TILE) : i32 {
%a = tt.load %from : POINTERS
%d = ttng.warp_group_dot %a, %b, %sum {isAsync = true} : TILE * BUFFER -> TILE
%e = ttng.warp_group_dot_wait %d {pendings = 0 : i32} : TILE
scf.yield %e : TILE
}
%v = ttng.warp_group_dot_wait %r {pendings = 0 : i32} : TILE"""
    late = loop.replace("%d {pendings = 0", "%d {pendings = 1")
    assert verdicts(loop.replace("{isAsync = true}", ""), loop, late) == ["valid", "unknown"]


def test_no_load_passes_an_atomic_on_its_own_array():
    atomic = "%old = tt.atomic_rmw fadd, relaxed, gpu, %from, %zero : (POINTERS, TILE) -> TILE\n"
    unused = "%k = arith.addi %n, %n : i32\n"
    assert verdicts(atomic + LOAD, unused + atomic + LOAD, f"{LOAD}\n{atomic}") == ["valid", "unknown"]


@pytest.mark.parametrize("flag", ["exact", "{isExact}"])
def test_a_division_with_a_flag_still_faults(flag):
    by_one, by_any = (f"%k = arith.divsi %n, {each} {flag} : i32\n{LOAD}" for each in ("%c1", "%n"))
    assert verdicts(LOAD, by_one, by_any) == ["valid", "unknown"]
