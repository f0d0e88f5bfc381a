"""Triton's GPU IR: stored pairs, edits of them, and logs. The corpus test has the pairs as they are."""

import json
from itertools import product

import pytest

from tests.support import CORPUS
from tests.support.fuzz import triton_log
from validator import Source, validate, validate_triton, validate_triton_log
from validator.cli.triton import run
from validator.frontends.formats import read
from validator.frontends.mlir.triton.quotients import Quotient
from validator.frontends.mlir.values import Code
from validator.frontends.problem import Reading


def texts(name):
    return [(CORPUS / "triton" / f"{name}.{side}.mlir").read_text() for side in ("before", "after")]


def edited(name, *edits, original=()):
    pair = texts(name)
    for side, changes in enumerate((original, edits)):
        for old, new in changes:
            assert old in pair[side]
            pair[side] = pair[side].replace(old, new)
    return [Source.of(text, f"{side}.mlir") for text, side in zip(pair, "ab", strict=True)]


def unrun(monkeypatch, pair):
    """The verdict of the proof alone."""
    monkeypatch.setattr("validator.frontends.mlir.triton.Kernels._refute", lambda *_: None)
    return validate(*pair, diagnose=False).verdict


def test_a_valid_says_what_it_leaves_out():
    result = validate(*edited("softmax_sm80_s2"))
    assert result
    assert "not the barriers that later passes add" in result.reason


def test_the_program_does_not_grow_with_the_tiles():
    larger = [("512", "1048576")]
    pairs = edited("softmax_sm80_s2"), edited("softmax_sm80_s2", *larger, original=larger)
    small, large = (read(*pair, Reading())[0].pipelined.body for pair in pairs)
    assert len(small) == len(large)
    assert validate(*pairs[1])


def test_a_read_in_flight_is_blamed_with_its_python_line():
    before, after = texts("softmax_sm80_s2")
    load = next(line for line in after.splitlines() if "ttg.local_load" in line)
    after = after.replace(load, f"{load} loc(#loc2)").replace("%arg8 {num = 0", "%arg8 {num = 1")
    after += '#loc1 = loc("kernel.py":12:20)\n#loc2 = loc("row"(#loc1))\n'
    blame = validate(Source.of(before, "a.mlir"), Source.of(after, "b.mlir")).blame
    assert blame.message.startswith(
        "reads buffer 0 while its copy is in flight: the wait leaves 1 group pending, and at most 0 may be"
    )
    assert blame.pipelined.compiled_from == "kernel.py:12:20"


@pytest.mark.parametrize(
    "edit",
    [
        ("%arg8 {num = 0", "%arg8 {num = 1"),
        ("%17 = ttg.async_wait {num = 0", "%17 = ttg.async_wait {num = 1"),
        ("mask %47", "mask %4"),
        ("arith.select %4, %25, %cst", "arith.select %4, %25, %25"),
    ],
)
def test_a_hazard_is_refuted_and_has_no_proof(edit, monkeypatch):
    pair = edited("softmax_sm80_s2", edit)
    assert validate(*pair, diagnose=False).verdict == "invalid"
    assert unrun(monkeypatch, pair) == "unknown"


def test_a_copy_may_read_its_source_until_the_wait(monkeypatch):
    """The same store comes after the load in both, but only the original has finished that load."""
    row = "tensor<512x!tt.ptr<f32>, #blocked>"
    offsets = "tensor<512xi32, #blocked>"
    store = f"tt.store %at, %cst : {row}\n"
    head = texts("softmax_sm80_s2")[0].partition("    %1 = tt.get_program_id")[0]
    head += f"%p = tt.splat %arg0 : !tt.ptr<f32> -> {row}\n%at = tt.addptr %p, %0 : {row}, {offsets}\n"
    tail = f"%q = tt.splat %arg1 : !tt.ptr<f32> -> {row}\n%to = tt.addptr %q, %0 : {row}, {offsets}\n"
    tail += f"tt.store %to, %v : {row}\ntt.return\n}}\n}}\n"
    buffer = "!ttg.memdesc<512xf32, #shared, #smem, mutable>"
    copy = f"%b = ttg.local_alloc : () -> {buffer}\n"
    copy += f"%t = ttg.async_copy_global_to_local %at, %b : {row} -> {buffer}\n"
    copy += "%g = ttg.async_commit_group tokens %t\n"
    wait = "%w = ttg.async_wait {num = 0 : i32}\n"
    use = f"%v = ttg.local_load %b : {buffer} -> tensor<512xf32, #blocked>\nttg.local_dealloc %b : {buffer}\n"
    original = Source.of(f"{head}%v = tt.load %at : {row}\n{store}{tail}", "a.mlir")
    safe, racing = (
        Source.of(head + copy + each + use + tail, "b.mlir") for each in (wait + store, store + wait)
    )
    assert unrun(monkeypatch, (original, safe)) == "valid"
    assert unrun(monkeypatch, (original, racing)) == "unknown"


def test_the_result_of_a_dot_needs_its_wait():
    result = validate(*edited("matmul_sm90_s3", ("pendings = 0", "pendings = 1")), diagnose=False)
    assert result.verdict == "invalid"


@pytest.mark.parametrize(
    ("name", "dropped", "line"),
    [
        ("matmul_gfx942_s2", (), "assume 0 <= %arg3 && %arg3 < 0x40000000"),
        ("softmax_sm80_s2", [("// validate: noalias %arg0, %arg1", "")], None),
        ("vector_add_sm80_s3", [("// validate: noalias %arg0, %arg1, %arg2", "")], "noalias %arg2"),
    ],
)
def test_the_missing_precondition(name, dropped, line):
    result = validate(*edited(name, original=dropped))
    if line is None:  # each load still follows the store before it
        assert result
    else:
        assert result.verdict == "invalid"
        assert result.precondition.lines == (f"// validate: {line}",)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (("ttg.async_wait %arg8", "ttng.wait_barrier %arg8"), "(mbarriers)"),
        (("ttg.async_copy_global", "ttng.async_tma_copy_global"), "(TMA)"),
        (("ttg.local_dealloc", "ttg.warp_specialize"), "(warp specialisation)"),
        (("contiguity = 4 : i32", "isVolatile = true"), "`isVolatile`"),
        (("contiguity = 4 : i32", "tt.new = 4 : i32"), "`tt.new = 4:i32`"),
        (('"ttg.num-warps" = 4', '"ttg.num-warps" = 8'), "ttg.num-warps"),
    ],
)
def test_what_is_not_modelled_is_named(edit, words):
    result = validate(*edited("softmax_sm80_s2", edit))
    assert result.verdict == "unknown"
    assert words in result.reason


def test_a_quotient_is_compared_without_dividing():
    code, values = Code({}, True, False, set(), set()), range(-8, 8)
    for a, b, least in product(values, filter(None, values), range(1, 8)):
        found = Quotient(code.literal(a, 4), code.literal(b, 4)).is_at_least(least)
        assert bool(found.value) == (int(a / b) >= least)


def test_a_quotient_times_its_divisor_is_how_far_the_loop_went():
    code, shortcuts = Code({}, True, False, set(), set()), 0
    for a, step, trips, less, more in product(range(-8, 8), range(1, 8), range(5), range(4), range(2)):
        quotient = Quotient(code.literal(a, 4), code.literal(step, 4)).then("subi", less).then("maxsi", 0)
        found = quotient.then("addi", more).times_divisor(code, code.literal(trips * step, 8)).value
        if isinstance(found, int):
            shortcuts += 1
            assert found == code.literal(step * (max(int(a / step) - less, 0) + more), 4).value
    assert shortcuts > 400


def in_a_while_loop(text):
    """The kernel's body, once for each number from %arg3 up to %arg2."""
    start = "%w = scf.while (%k = %arg3) : (i32) -> i32 {\n%go = arith.cmpi slt, %k, %arg2 : i32\n"
    start += "scf.condition(%go) %k : i32\n} do {\n^bb0(%j: i32):\n"
    end = "%one = arith.constant 1 : i32\n%next = arith.addi %j, %one : i32\nscf.yield %next : i32\n}\n"
    return text.replace("    %0 = ", f"{start}%0 = ").replace("    tt.return", f"{end}tt.return")


def test_a_ring_inside_a_while_loop(monkeypatch):
    before, after = map(in_a_while_loop, texts("softmax_sm80_s2"))
    original, late = Source.of(before, "a.mlir"), after.replace("wait {num = 0", "wait {num = 1")
    assert unrun(monkeypatch, (original, Source.of(after, "b.mlir"))) == "valid"
    assert unrun(monkeypatch, (original, Source.of(late, "b.mlir"))) == "unknown"


def test_the_command_finds_each_pair_of_a_log(tmp_path, capsys):
    before, after = texts("softmax_sm80_s2")
    log = triton_log(before, after) + triton_log(before, after.replace("mask %47", "mask %4"))
    (path := tmp_path / "dump.log").write_text(log)
    assert run([str(path), "--json"]) == 1
    good, bad = map(json.loads, capsys.readouterr().out.splitlines())
    assert (good["verdict"], bad["verdict"]) == ("valid", "invalid")
    assert "mask %4 " in log.splitlines()[bad["blame"]["pipelined"]["line"] - 1]


@pytest.mark.parametrize(("keep", "words"), [(0, "no pipeliner ran"), (-400, "the log ends")])
def test_a_log_without_a_whole_pair_is_an_error(keep, words):
    (result,) = validate_triton_log(
        Source.of("\n" + triton_log(*texts("softmax_sm80_s2"))[:keep], "dump.log")
    )
    assert result.verdict == "error"
    assert words in result.reason


@pytest.mark.parametrize("target", ["sm80", "gfx942"])
def test_a_live_kernel(target):
    pytest.importorskip("triton")
    from tests.support.mlir.triton_kernels import doubled

    signature = {"x": "*fp32:16", "y": "*fp32:16", "n": "i32", "BLOCK": 512}
    assert validate_triton(doubled, signature, target, 3, assume="0 <= n && n < 65536", noalias="y")
    assert validate_triton(doubled, signature, target, 3, assume="0 <= n && n < 65536").verdict == "invalid"


def test_a_token_in_the_place_of_a_number_is_no_crash():
    before, after = (CORPUS / "triton" / f"matmul_sm90_s3.{role}.mlir" for role in ("before", "after"))
    wrong = after.read_text().replace("%61 = arith.cmpi slt, %arg6,", "%61 = arith.cmpi slt, %45,")
    assert validate(before, Source("wrong.mlir", wrong), timeout=2, diagnose=False).verdict in (
        "unknown",
        "error",
    )
