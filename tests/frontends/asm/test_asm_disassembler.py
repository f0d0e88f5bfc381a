"""Capstone's C library gives what its Python package does."""

from random import Random

import capstone
import pytest

from tests.support import ROOT
from validator.frontends.asm import disassembler
from validator.frontends.asm.targets import HINTS, named_target
from validator.ir import InputError


def test_the_constants_and_the_release_are_the_packages():
    assert {name: getattr(capstone, name) for name in disassembler.CONSTANTS} == disassembler.CONSTANTS
    assert f'"capstone=={disassembler.RELEASE}"' in (ROOT / "pyproject.toml").read_text("utf-8")


@pytest.mark.parametrize("name", HINTS)
@pytest.mark.parametrize("length", [0, 1, 7, 20_000])
def test_random_bytes_are_decoded_alike(name, length):
    target = named_target(name)
    arch, syntax, *modes = (getattr(capstone, each) for each in target.capstone)
    decoder, code = capstone.Cs(arch, sum(modes)), Random(length).randbytes(length)
    decoder.syntax, decoder.skipdata = syntax, True
    assert disassembler.disassemble(target.capstone, code, 64) == list(decoder.disasm_lite(code, 64))


def test_another_release_is_refused(monkeypatch):
    monkeypatch.setattr(disassembler, "RELEASE", "5.0.1")
    with pytest.raises(InputError, match=r"pip install capstone==5\.0\.1"):
        disassembler._library.__wrapped__()
