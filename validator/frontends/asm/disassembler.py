"""Calls capstone's C library. Its Python package loads every architecture, which is slower than a proof."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from functools import cache
from glob import glob
from importlib.util import find_spec

from validator.ir import InputError

RELEASE = "6.0.0a11"
"""The one whose numbers and layout these are. The targets' tables rely on how it prints, too."""
CONSTANTS = {
    "CS_ARCH_ARM": 0,
    "CS_ARCH_AARCH64": 1,
    "CS_ARCH_RISCV": 15,
    "CS_MODE_ARM": 0,
    "CS_MODE_THUMB": 1 << 4,
    "CS_MODE_MCLASS": 1 << 5,
    "CS_MODE_V8": 1 << 6,
    "CS_MODE_RISCV32": 1 << 0,
    "CS_MODE_RISCV64": 1 << 1,
    "CS_MODE_RISCV_C": 1 << 2,
    "CS_MODE_RISCV_FD": 1 << 3,
    "CS_MODE_RISCV_V": 1 << 4,
    "CS_MODE_RISCV_ZBA": 1 << 14,
    "CS_MODE_RISCV_ZBB": 1 << 15,
    "CS_MODE_RISCV_ZBKB": 1 << 17,
    "CS_MODE_RISCV_ZBS": 1 << 20,
    "CS_OPT_ON": 1,
    "CS_OPT_SKIPDATA": 5,
    "CS_OPT_SYNTAX": 1,
    "CS_OPT_SYNTAX_DEFAULT": 1 << 1,
    "CS_OPT_SYNTAX_UNCOMPRESSED_REAL": 1 << 11,
}


class _Instruction(ctypes.Structure):
    _fields_ = (
        ("id", ctypes.c_uint),
        ("alias_id", ctypes.c_uint64),
        ("address", ctypes.c_uint64),
        ("size", ctypes.c_uint16),
        ("bytes", ctypes.c_ubyte * 24),
        ("mnemonic", ctypes.c_char * 32),
        ("operands", ctypes.c_char * 160),
        ("flags", ctypes.c_bool * 3),
        ("detail", ctypes.c_void_p),
    )


@cache
def _library() -> ctypes.CDLL:
    package = find_spec("capstone")
    assert package and package.origin
    folder = os.path.dirname(package.origin)
    files = sorted(glob("lib/*capstone.[sd]*", root_dir=folder))
    if not (files and os.path.isdir(f"{folder}-{RELEASE}.dist-info")):
        raise InputError(f"reading assembly needs capstone {RELEASE}; run `pip install capstone=={RELEASE}`")
    library = ctypes.CDLL(os.path.join(folder, files[0]), getattr(os, "RTLD_DEEPBIND", 0))
    library.cs_disasm.restype = ctypes.c_size_t
    return library


def disassemble(settings: Sequence[str], code: bytes, address: int) -> list[tuple[int, int, str, str]]:
    """Each instruction's address, size, mnemonic and operands. Bytes that are none come as `.byte`.

    `settings` names the architecture, the syntax and the modes.
    """
    library, size_t = _library(), ctypes.c_size_t
    arch, syntax, *modes = (CONSTANTS[name] for name in settings)
    handle = size_t()  # a new one, since it remembers open IT blocks
    first, count = ctypes.POINTER(_Instruction)(), 0
    _succeed(library.cs_open(arch, sum(modes), ctypes.byref(handle)))
    try:
        _succeed(library.cs_option(handle, CONSTANTS["CS_OPT_SYNTAX"], size_t(syntax)))
        _succeed(library.cs_option(handle, CONSTANTS["CS_OPT_SKIPDATA"], size_t(CONSTANTS["CS_OPT_ON"])))
        count = library.cs_disasm(
            handle, code, size_t(len(code)), ctypes.c_uint64(address), size_t(0), ctypes.byref(first)
        )
        _succeed(0 if count else library.cs_errno(handle))
        found = (first[number] for number in range(count))
        return [(each.address, each.size, each.mnemonic.decode(), each.operands.decode()) for each in found]
    finally:
        if count:
            library.cs_free(first, size_t(count))
        library.cs_close(ctypes.byref(handle))


def _succeed(status: int) -> None:
    if status:
        raise RuntimeError(f"capstone failed with error {status}")
