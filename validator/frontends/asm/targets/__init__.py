"""The instruction sets."""

from __future__ import annotations

from validator.frontends.asm.target import Target
from validator.frontends.asm.targets.aarch64 import AARCH64
from validator.frontends.asm.targets.riscv import RV32, RV64
from validator.frontends.asm.targets.thumb import THUMB
from validator.ir import InputError

TARGETS = (AARCH64, THUMB, RV32, RV64)
"""Where a file suits several equally, the first is taken."""

_NAMES = {
    **dict.fromkeys(("aarch64", "arm64"), AARCH64),
    **dict.fromkeys(("armv7m", "armv7em", "armv81m", "helium", "mve", "thumb", "arm"), THUMB),
    **dict.fromkeys(("rv32", "riscv32", "rv32im"), RV32),
    **dict.fromkeys(("rv64", "riscv64", "rv64im"), RV64),
}


def named_target(name: str) -> Target:
    target = _NAMES.get("".join(filter(str.isalnum, name.lower())))
    if target is None:
        raise InputError(f"unknown architecture `{name}`; there are aarch64, armv7m, helium, rv32 and rv64")
    return target
