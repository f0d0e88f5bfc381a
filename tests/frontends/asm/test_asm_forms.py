"""Every instruction form's reads, writes and values, against unicorn or qemu."""

import re
import shutil

import pytest

from tests.support.asm import forms as asm_forms
from tests.support.asm import qemu as asm_qemu
from validator.frontends.asm.assembler import assemble
from validator.frontends.asm.elf import read_image
from validator.frontends.asm.listing import Listing
from validator.frontends.asm.targets import aarch64, common, helium, named_target, neon, riscv, thumb
from validator.frontends.problem import Reading
from validator.ir import Source


@pytest.mark.parametrize("name", asm_forms.TARGETS)
def test_forms_agree_with_unicorn(name):
    forms, wrong = asm_forms.mismatches(name, asm_forms.listed(name), in_unicorn=True)
    assert len(forms) > 200
    assert wrong == []


@pytest.mark.parametrize("name", ["thumb", "rv32", "rv64"])
def test_forms_beyond_unicorn_agree_with_qemu(name):
    program = asm_qemu.QEMU[named_target(name).name][0]
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    forms, wrong = asm_forms.mismatches(name, asm_forms.listed(name), in_unicorn=False)
    assert len(forms) > 50
    assert wrong == []


@pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="needs qemu-system-arm")
def test_predicated_arithmetic_agrees_with_qemu():
    texts = asm_forms.predicated(asm_forms.listed("thumb"))[::3]
    forms, wrong = asm_forms.mismatches("thumb", texts, in_unicorn=False)
    assert sum(form.exact for form in forms) > 150
    assert wrong == []


@pytest.mark.parametrize("name", ["aarch64", "thumb"])
def test_the_disassembler_prints_everything_that_an_encoding_holds(name):
    """An opaque operation is named by its text, so two encodings must not print alike."""
    target, texts = named_target(name), (asm_forms.FORMS / f"{name}.txt").read_text().splitlines()
    texts = [text.replace(", #0]", "]") for text in texts if re.search(r"^v|\b[bhsdqv]\d", text)]
    source = Source("forms.s", "\n".join(texts))
    listing = Listing(read_image(source, target, assemble(source, target, Reading())))
    assert [instruction.text.replace(", #0]", "]") for instruction in listing.instructions.values()] == texts


@pytest.mark.parametrize(
    ("name", "mnemonics", "needing_labels"),
    [
        ("aarch64", {*aarch64.SCALAR, *aarch64.VECTOR}, {"adr", "adrp", "bl", "blr", "br", "ret", "hint"}),
        (
            "thumb",
            {*thumb.ARMV7M, *thumb.ARMV81M, *helium.VECTOR, *helium.FLOATING},
            {"adr", "bl", "blx", "bx"},
        ),
        ("rv64", set(riscv.INSTRUCTIONS), {"auipc", "auipc jalr", "jal", "jalr"}),
    ],
)
def test_every_mnemonic_has_a_form(name, mnemonics, needing_labels):
    words = {word for line in asm_forms.listed(name) for word in re.split(r"[ ;]+", line)}
    assert mnemonics - words - {word.split(".")[0] for word in words} == needing_labels


@pytest.mark.parametrize(
    ("table", "form", "handler", "complaint"),
    [
        (aarch64.VECTOR, "smlal v0.4s, v1.4h, v2.4h", neon.INSTRUCTIONS["smull"], "v0 depends on more"),
        (aarch64.VECTOR, "smlal2 v0.4s, v1.8h, v2.h[1]", neon.INSTRUCTIONS["smull2"], "v0 depends on more"),
        (aarch64.VECTOR, "xtn2 v0.16b, v1.8h", neon.INSTRUCTIONS["xtn"], "v0 depends on more"),
        (aarch64.SCALAR, "cmp x0, x1", common.nothing, "flag_"),
        (aarch64.SCALAR, "ldrh w0, [x1]", aarch64.SCALAR["ldrb"], "touches other bytes"),
        (aarch64.SCALAR, "sub x0, x1, x2", aarch64.SCALAR["add"], "x0 is"),
    ],
)
def test_a_wrong_table_entry_is_caught(monkeypatch, table, form, handler, complaint):
    monkeypatch.setitem(table, form.split()[0], handler)
    (wrong,) = asm_forms.mismatches("aarch64", [form], in_unicorn=True, rounds=3)[1]
    assert complaint in wrong
