"""The instruction sets. Each is loaded only when a file is tried as it."""

from __future__ import annotations

import re
from dataclasses import replace

from validator.frontends.asm.target import Target
from validator.ir import InputError

_RISCV = r"\bf?[at][0-7]\b|\b(?:addi|l[wh]|s[wh]|li|mv|b(?:eq|ne)z|s[lr][la]i)\s|\(\s*(?:x\d+|sp)\s*\)"
HINTS = {
    "AArch64": r"\bw\d+\b|\.(?:16b|8[bh]|4[hs]|2[sd])\b|\[\s*x\d|\b(?:[ls][dt]p|cbn?z|b\.\w\w|adrp)\s"
    r"|,\s*x\d+\s*,\s*#",
    "Thumb": r"\br\d+\b|\.(?:syntax|thumb\w*)\b|\b(?:v?push|v?pop|bx|le)\s|cortex-m",
    "RV32": _RISCV,
    "RV64": _RISCV + r"|\b(?:[ls]d|lwu|(?:addi?|sub|mul|s[lr][la]i?)w)\s|rv64",
}
"""Text that is typical of each target. Where a file suits several equally, the first is taken."""

SUPPORTED = "the supported targets are AArch64, Thumb on Cortex-M, RV32 and RV64"
_FOREIGN = {
    "x86": (
        r"x86|x64|amd64|i[3-6]86",
        r"%(?:[re](?:[a-d]x|[sd]i|[sbi]p)|[xyz]mm\d+)\b|\.intel_syntax|\b[dq]word ptr\b"
        r"|^[ \t]*(?:mov|lea|push|add|xor)[ \t]+[re](?:[a-d]x|[sd]i|[sb]p)\b|\b[xyz]mm\d+[ \t]*,",
    ),
    "PowerPC": (
        r"ppc|powerpc|power\d",
        r"\.(?:abiversion|localentry|machine)\b|^[ \t\w.:]*\b(?:blr[ \t]*(?:#.*)?$"
        r"|(?:m[tf]ctr|m[tf]lr|bdnz|lwzu?|stwu?|stdu|addis|rlwinm|rldicl|lxv\w*|stxv\w*)"
        r"[ \t]+[%.\w]+[ \t]*(?:,|$))",
    ),
}
"""What each is called in --arch, and what only its code holds."""


def foreign_target(code: str) -> str | None:
    return next((name for name, (_, signs) in _FOREIGN.items() if re.search(signs, code, re.MULTILINE)), None)


def _aliased(name: str) -> Target | None:
    if name in ("aarch64", "arm64"):
        from validator.frontends.asm.targets.aarch64 import AARCH64

        return AARCH64
    if name in ("rv32", "riscv32", "rv64", "riscv64"):
        from validator.frontends.asm.targets.riscv import RV32, RV64

        return RV32 if name.endswith("32") else RV64
    from validator.frontends.asm.targets.thumb import ALIASES

    return ALIASES.get(name)


def named_target(name: str) -> Target:
    target = _aliased("".join(filter(str.isalnum, name.lower())))
    cpu = re.sub(r"^\S+", lambda word: word[0].lower(), name)
    exact = (replace(each, cpus=(cpu,)) for each in map(named_target, HINTS) if re.match(each.cpu_names, cpu))
    if target := target or next(exact, None):
        return target
    for foreign, (names, _) in _FOREIGN.items():
        if re.match(names, cpu):
            raise InputError(f"{foreign} assembly is not supported; {SUPPORTED}")
    known = "aarch64, armv7m, helium, rv32 and rv64, and CPUs such as cortex-m4, armv8.2-a+sha3 or rv64gc"
    raise InputError(f"unknown architecture `{name}`; there are {known}")
