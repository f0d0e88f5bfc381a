"""Files that have been through an editor, a web page or a terminal."""

import re

import pytest

from tests.support import CORPUS
from tests.support.fuzz import triton_log
from validator import Source, find_pairs, validate, validate_triton_log


def stored(name):
    (pair,) = find_pairs([next(CORPUS.glob(f"{name}.[ob]*"))])
    return [Source.read(path) for path in pair]


def respaced(source, word, blank):
    lines = source.text.split("\n")
    lines = [re.sub(r"(?<=\S) ", blank, line) if word in line else line for line in lines]
    text = "\n".join(lines)
    assert text != source.text
    return Source(source.name, text)


@pytest.mark.parametrize("blank", ["\t", "\xa0"])
@pytest.mark.parametrize(
    ("name", "word"),
    [
        ("mir/aarch64_daxpy", "define"),
        ("mir/aarch64_daxpy", " = "),
        ("triton/softmax_sm80_s2", "validate:"),
        ("asm/fir_ext", "validate:"),
    ],
)
def test_other_blanks_lose_no_promise(name, word, blank):
    original, pipelined = stored(name)
    assert validate(respaced(original, word, blank), pipelined, diagnose=False)


def test_a_log_in_colour():
    log = triton_log(*[each.text for each in stored("triton/softmax_sm80_s2")])
    coloured = "".join(f"\x1b[32m{line}\x1b[0m\n" for line in log.replace(" IR ", "\xa0IR ").splitlines())
    assert [each.verdict for each in validate_triton_log(Source("dump.log", coloured))] == ["valid"]


def test_colour_in_mlir_is_named():
    original, pipelined = stored("triton/softmax_sm80_s2")
    error = validate(original, Source("b.mlir", pipelined.text.replace("module", "\x1b[1mmodule"))).error
    assert error.line == 5
    assert "colour codes" in error.cause
