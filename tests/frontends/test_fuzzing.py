"""A slice of the fuzzer, and the faults that it has found."""

import json

import pytest

from tests.support import CORPUS, fuzz
from validator import InputError, Source, validate
from validator.cli.settings import parse_settings
from validator.compiler.database import commands_in, records_in
from validator.compiler.records import plain_record
from validator.decide.manifest import read_manifest


@pytest.mark.parametrize("kind", [kind for kind in fuzz.KINDS if kind not in ("asm", "declarations")])
def test_a_damaged_file_is_read_or_refused(kind):
    outcomes = {outcome for _, _, outcome in fuzz.fuzz(kind, 15, seed=1)}
    assert {"refused"} <= outcomes <= {"read", "refused"}


def test_the_fuzzer_sees_a_traceback_and_an_error_with_no_line():
    def unplaced(path):
        raise InputError("something is wrong", path)

    assert fuzz.outcome_of(unplaced, "file").startswith("no place")
    assert fuzz.outcome_of(parse_settings, None).startswith("AttributeError")


@pytest.mark.parametrize(
    ("value", "line", "words"),
    [("[1,", 2, "this is not TOML"), ("9" * 5000, 0, "too long"), ("[" * 3000, 0, "too deeply")],
    ids=range(3),
)
def test_settings_that_are_no_toml(value, line, words):
    with pytest.raises(InputError, match=words) as caught:
        parse_settings(Source("pyproject.toml", f"[tool.pipeline-validator]\ntimeout = {value}\n"))
    assert (caught.value.file, caught.value.line) == ("pyproject.toml", line)


def test_a_manifest_that_is_no_json_has_a_line(tmp_path):
    (tmp_path / "manifest.json").write_text('{\n"kind": }')
    with pytest.raises(InputError, match=r"manifest\.json:2:9: this is not JSON"):
        read_manifest(tmp_path)


def test_a_bad_entry_of_a_database_has_a_line(tmp_path):
    good = json.dumps({"directory": ".", "file": "a.c", "arguments": ["cc", "a.c"]})
    (path := tmp_path / "compile_commands.json").write_text(f'\n[{good},\n\n{{"file": 1}}]', "utf-8-sig")
    with pytest.raises(InputError, match=r"json:4: entry 2 needs"):
        commands_in(str(path))


@pytest.mark.parametrize("change", [{"verdict": "fine"}, {"report": [[1]]}, {"report": [1]}, {"output": []}])
def test_a_bad_record_of_a_build_has_a_line(change, tmp_path):
    record = plain_record("a.c", "valid", "")
    (path := tmp_path / "log").write_text(f"{json.dumps(record)}\n{json.dumps(record | change)}\n")
    with pytest.raises(InputError, match="log:2: this is no log"):
        records_in(str(path))


def test_an_operation_with_an_empty_name():
    path = CORPUS / "mlir" / "axpy_peel_s2_0_16_1.after.mlir"
    damaged = Source("b.mlir", path.read_text().replace("%9 = arith.mulf", '%9 = "" arith.mulf'))
    assert "b.mlir:16" in validate(path, damaged).reason


def test_assumptions_that_nothing_meets_are_blamed_on_the_users_own():
    before, after = (CORPUS / "triton" / f"softmax_sm80_s2.{side}.mlir" for side in ("before", "after"))
    error = validate(Source("a.mlir", before.read_text().replace("< 1073741824", "< 0")), after).error
    assert (error.file, error.line, error.cause) == ("a.mlir", 1, "no state meets the assumptions")
