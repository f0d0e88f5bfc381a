"""The targets' tables. Each is imported only when a file needs it.

Beside each table, a text file lists the opcodes that LLVM defines as pure. Those that the table does not
give a meaning are opaque; any other opcode makes its function unreadable.
"""

from __future__ import annotations

import re
from importlib import import_module

from validator.frontends.mir.documents import Module
from validator.frontends.mir.target import Target

_TABLES = {
    "hexagon": "hexagon",
    "aarch64|arm64e?": "aarch64",
    "(powerpc|ppc)64(le)?": "powerpc",
    "riscv(32|64)": "riscv",
    r"(thumb|arm)(v[\w.]*(?<!eb))?": "thumb",
}


def target_of(module: Module, default: str | None) -> Target:
    triple = re.search(r'^target triple = "([^-"]*)', module.ir, re.MULTILINE)
    architecture = triple[1] if triple else default
    if architecture is None:
        raise module.source.error("the file has no `target triple`; name the architecture with --arch", 1)
    for pattern, table in _TABLES.items():
        if re.fullmatch(pattern, architecture):
            target: Target = import_module(f"{__name__}.{table}").target(architecture, module.ir)
            return target
    line = module.source.text.count("\n", 0, max(module.source.text.find("target triple"), 0)) + 1
    cause = f"`{architecture}` is not a target here; there are Hexagon, AArch64, PowerPC64, RISC-V and Thumb"
    raise module.source.error(cause, line)
