"""The campaign can fail: its challenger sees each kind of wrong `valid`. A slice of it runs too."""

import shutil
from collections import Counter

import pytest

from tests.support.campaign import run as campaign
from tests.support.campaign.challenger import Challenger
from tests.support.campaign.mutants import KINDS, Mutant, Seed, generated_seed, stored_seeds
from tests.support.campaign.mutants import mutants as text_mutants
from tests.support.core_setup import make_pair
from tests.support.mir.hunt_machines import MACHINES, missing_tools
from tests.support.mutate_core import TESTS, mutants
from validator import Source
from validator.decide.findings import Counterexample
from validator.decide.result import Result

COPY = "out; loop i < n {{u = load.i8 [x]; store.i8 [y], u; {}; x = add.i16 x, 1; i = add i, 1}}"


@pytest.mark.parametrize(
    ("original", "pipelined", "seen"),
    [
        ("out a; store.i8 [x], 1; a = load.i8 [y]", "a = load.i8 [y]; store.i8 [x], 1", "register"),
        ("noalias x; out a; store.i8 [x], 1; a = load.i8 [y]", "a = load.i8 [y]; store.i8 [x], 1", None),
        ("out a; a = 0; if i + 9 > i goto end; a = 1; end:", "a = 0", "register"),
        ("assume i < 99; out a; a = 0; if i + 9 > i goto end; a = 1; end:", "a = 0", None),
        (COPY.format(""), COPY.format("d = load.i8 [x + 1]"), "unmapped"),
        (COPY.format(""), COPY.format("store.i8 [x], u"), "read-only"),
        (COPY.format(""), COPY.format("store.i8 [y], 0"), "memory"),
        (COPY.format(""), COPY.format("d = udiv.i8 1, u"), "division"),
        (COPY.format(""), COPY.format("again:; goto again"), "out of fuel"),
        ("out a; a = 0", "a = unset", "register"),
        ("out; call f(a)", "call f(b)", "call"),
    ],
)
def test_the_challenger_sees_just_the_differences_that_count(original, pipelined, seen):
    pair = make_pair(original, pipelined)
    challenger = Challenger(pair)
    assert challenger.trials
    assert challenger.challenge(pair) == seen


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        (Result("valid"), "wrong valid"),
        (Result("invalid", counterexample=Counterexample({}, {}, "", 0)), "false alarm"),
    ],
)
def test_a_wrong_verdict_is_reported(result, outcome, monkeypatch):
    monkeypatch.setattr("tests.support.campaign.run.result_of", lambda outcome: result)
    judge = campaign.Judge(generated_seed(0), 60, 60)
    original = "out a\na = add b, b\n"
    assert judge(Mutant("code", original, "a = b\n", original))["outcome"] == outcome


def stored(name):
    (seed,) = stored_seeds([str(next(campaign.CORPUS.glob(f"{name}.[ob]*")))], 1000)
    return seed


@pytest.mark.parametrize(
    ("name", "old", "new", "tools"),
    [
        (
            "mir/aarch64_daxpy",
            "FMADDDrrr %0, %33",
            "FMSUBDrrr %0, %33",
            not missing_tools(MACHINES["aarch64"]),
        ),
        ("asm/m7_barrett", "#3329", "#3330", shutil.which("qemu-system-arm")),
    ],
)
def test_the_machine_code_shows_what_a_wrong_lifter_would_hide(name, old, new, tools, monkeypatch):
    if not tools:
        pytest.skip("needs LLVM 22 and qemu")
    seed = stored(name)
    judge, original, pipelined = campaign.Judge(seed, 60, 60), seed.original.text, seed.pipelined.text
    lifted = judge._read(original, pipelined)
    monkeypatch.setattr(judge, "_read", lambda *texts: lifted)
    assert judge(Mutant("code", original, pipelined, original))["machine"] == "same"
    assert judge(Mutant("code", original, pipelined.replace(old, new), original))["outcome"] == "wrong valid"


def test_a_hidden_declaration_that_is_believed_is_a_wrong_valid():
    meant, pipelined = "out a\nstore [x], 1\na = load [y]\n", "a = load [y]\nstore [x], 1\n"
    judge = campaign.Judge(Seed("s", Source("s.rtl", meant), Source("t.rtl", pipelined)), 60, 60)
    assert judge(Mutant("promises", f"noalias x\n{meant}", pipelined, meant))["outcome"] == "wrong valid"


@pytest.mark.parametrize(
    ("name", "absent"),
    [
        ("mir/aarch64_daxpy", {"promises", "guards"}),
        ("asm/m55_dot", {"flags", "guards"}),
        ("mlir/divide_peel_s3_0_n_2", {"labels", "directives", "symbols", "flags", "memory operands"}),
        ("rtl/shapes/kernel_only_pred", {"directives", "symbols", "flags"}),
        ("rtl/dlx", {"directives", "symbols", "flags", "labels", "guards"}),
    ],
)
def test_every_kind_of_change_is_drawn(name, absent):
    assert {mutant.kind for mutant in text_mutants(stored(name), 150)} >= set(KINDS) - absent


@pytest.mark.parametrize(
    ("name", "old", "new", "rule"),
    [
        ("threads/root_sum", "  stage keeps sum", "  parallel stage keeps sum", "stages"),
        ("triton/softmax_sm80_s2", "%arg8 {num = 0", "%arg8 {num = 1", "lemmas"),
    ],
)
def test_stages_and_triton_are_challenged(name, old, new, rule, monkeypatch):
    pytest.importorskip("numpy")
    seed = stored(name)
    judge, original, pipelined = campaign.Judge(seed, 60, 60), seed.original.text, seed.pipelined.text
    right, wrong = (
        Mutant("code", original, text, original) for text in (pipelined, pipelined.replace(old, new))
    )
    record = judge(right)
    assert (record["outcome"], rule in record["rules"]) == ("valid", True)
    assert judge(wrong)["outcome"] == "invalid"
    monkeypatch.setattr("tests.support.campaign.run.result_of", lambda outcome: Result("valid"))
    assert judge(wrong)["outcome"] == "wrong valid"


def test_a_slice_of_the_campaign_finds_nothing_and_resumes(tmp_path):
    seed = str(campaign.CORPUS / "rtl" / "dlx.orig.rtl")
    arguments = [str(tmp_path), seed, "--generated", "2", "--mutants", "25", "--brief", "1", "--plain"]
    assert campaign.main(arguments) == 0
    records = campaign.read_log(tmp_path)
    assert {"valid", "invalid"} <= {record["outcome"] for record in records.values()}
    assert set(Counter(record["seed"] for record in records.values()).values()) == {25}
    assert campaign.main(arguments) == 0
    assert campaign.read_log(tmp_path) == records


def test_every_module_has_checks_to_take_out():
    for module in TESTS:
        found = list(mutants(module))
        assert len({mutant.source for mutant in found}) > 3
        compile(found[0].source, module, "exec")
