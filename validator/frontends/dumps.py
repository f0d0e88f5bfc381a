"""Finds the pairs in a log of `MLIR_ENABLE_DUMP=1`, and has Triton write such a log."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from validator.ir import InputError, Source

_HEADER = re.compile(r"^// -----// IR Dump Before \S+?:? \(?([\w-]+).*\n", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_FIRST_PASSES = ("tritongpu-assign-latencies", "tritonamdgpu-schedule-loops")
_LAST_PASSES = ("tritongpu-pipeline", "tritonamdgpu-pipeline")
_MODULE = re.compile(r"(?ms).*?^\}[^\n]*\n(?:#loc[^\n]*\n)*")
"""What else was printed after a module is no part of it."""


class Dumped(NamedTuple):
    original: Source
    pipelined: Source


def pairs_in(log: Source) -> list[Dumped]:
    """Each has blank lines in front, so that a report's lines are the log's. Raises `InputError`."""
    log = Source(log.name, _COLOUR.sub("", log.text).replace("\xa0", " "))  # as copied from a CI job's page
    headers, pairs, original = list(_HEADER.finditer(log.text)), [], None

    def dump(number: int) -> Source:
        start = headers[number].end() if number < len(headers) else len(log.text)
        end = headers[number + 1].start() if number + 1 < len(headers) else len(log.text)
        lines, found = log.text.count("\n", 0, start), _MODULE.match(log.text[start:end] + "\n")
        if not found:
            raise log.error("the log ends before the pipeliner's output does", lines)
        return Source(name=f"{log.name}.mlir", text="\n" * lines + found[0])

    for number, header in enumerate(headers):
        if header[1] in _FIRST_PASSES:
            original = dump(number)
        elif header[1] in _LAST_PASSES and original:
            pairs.append(Dumped(original, dump(number + 1)))
            original = None
    if not pairs:
        raise log.error(
            "no pipeliner ran in this log; make it with MLIR_ENABLE_DUMP=1 TRITON_ALWAYS_COMPILE=1"
        )
    return pairs


@contextmanager
def _dumping(descriptor: int) -> Iterator[None]:
    """Triton's passes print to the process's standard error."""
    settings = {"MLIR_ENABLE_DUMP": "1", "TRITON_ALWAYS_COMPILE": "1"}
    earlier = {name: os.environ.get(name) for name in settings}
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        os.environ.update(settings)
        os.dup2(descriptor, 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        for name, value in earlier.items():
            del os.environ[name]
            os.environ.update({} if value is None else {name: value})


def compile_log(
    kernel: Any, signature: Mapping[str, str | int | float | bool], target: str, options: Mapping[str, Any]
) -> Source:
    """Raises `InputError`, and whatever Triton raises for a kernel that it cannot compile."""
    if not (found := re.fullmatch(r"sm_?(\d+)|gfx([0-9a-f]+)", target)):
        raise InputError(f"a target is written `sm80` or `gfx942`, not `{target}`")
    try:
        import tempfile

        import triton
        from triton.backends.compiler import GPUTarget
    except ImportError:
        raise InputError("Triton is not installed; install pipeline-validator[triton]") from None
    if not isinstance(kernel, triton.JITFunction):
        raise InputError("the kernel must be a `@triton.jit` function; of an autotuned one, pass its `.fn`")
    if odd := set(signature).symmetric_difference(kernel.arg_names):
        raise InputError(f"the signature must name just the kernel's arguments; see `{min(odd)}`")
    types, constants, hints = {}, {}, {}
    for position, name in enumerate(kernel.arg_names):
        if isinstance(given := signature[name], str) and not kernel.params[position].is_constexpr:
            types[name] = given.removesuffix(":16")
            if given.endswith(":16"):
                hints[position,] = [["tt.divisibility", 16]]
        else:
            types[name], constants[name] = "constexpr", given
    wave = 64 if target.startswith("gfx9") else 32
    gpu = GPUTarget("cuda", int(found[1]), 32) if found[1] else GPUTarget("hip", target, wave)
    with tempfile.TemporaryFile() as log:
        with _dumping(log.fileno()):
            triton.compile(triton.compiler.ASTSource(kernel, types, constants, hints), gpu, dict(options))
        log.seek(0)
        return Source.of(log.read().decode(errors="replace"), kernel.__name__)
