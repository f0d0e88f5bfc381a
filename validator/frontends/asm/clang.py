"""Finds the clang that assembles, runs it within the limits, and places its errors."""

from __future__ import annotations

import linecache
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from glob import glob
from importlib.util import find_spec

from validator.frontends.deadline import tick
from validator.ir import InputError, Source
from validator.limits import MAX_ASSEMBLER_BYTES, MAX_ASSEMBLER_SECONDS, MAX_OBJECT_BYTES

OLDEST = 19
STDIN = "<stdin>"
_MESSAGE = re.compile(r"^(?:(.+?):(\d+):(?:(\d+):)?|\S+:)? ?(?:fatal )?(error|note): (.*)", re.MULTILINE)
_REPEATS = re.compile(
    r"\.(?:rept?|irpc?|space|skip|zero|fill|org|incbin|include)\b|#\s*include", re.IGNORECASE
)


class Runaway(InputError):
    """The assembler passed a limit, as it would for any other target."""


@cache
def clang_command() -> tuple[str, ...]:
    """That of `ziglang` if it was installed, or else the newest on the PATH."""
    zig = find_spec("ziglang")
    if zig and zig.origin:
        return os.path.join(os.path.dirname(zig.origin), "zig"), "clang"
    folders = filter(os.path.isabs, os.get_exec_path())
    paths = [
        os.path.join(folder, name) for folder in folders for name in sorted(glob("clang*", root_dir=folder))
    ]
    version, path = max(((_version(p), p) for p in paths), key=lambda found: found[0], default=(0, ""))
    if version < OLDEST:
        raise InputError(
            f"reading assembly needs clang {OLDEST} or later on the PATH;"
            " install one, or run `pip install '.[asm,clang]'` in the project's folder"
        )
    return (path,)


def _version(path: str) -> int:
    name = re.fullmatch(r"clang(?:-(\d+))?", os.path.basename(path))
    if not (name and os.access(path, os.X_OK)):
        return 0
    if name[1]:
        return int(name[1])
    major = subprocess.run([path, "-dumpversion"], capture_output=True, text=True).stdout.partition(".")[0]
    return int(major) if major.isdecimal() else 0


def included_path(source: Source, name: str) -> str:
    """The assembler runs in the source's folder, and names files from there."""
    return os.path.normpath(os.path.join(os.path.dirname(source.name), name))


def output_of(options: list[str], text: str, source: Source, output_file: str = "-") -> bytes:
    with running(options, text, source, output_file) as output:
        return output()


@contextmanager
def running(
    options: list[str], text: str, source: Source, output_file: str = "-"
) -> Iterator[Callable[[], bytes]]:
    """Starts clang on the text, and gives the call that waits for its output."""
    folder = os.path.dirname(os.path.abspath(source.name))
    quiet = "--no-default-config", "-fno-crash-diagnostics", "-w"
    with subprocess.Popen(
        [*clang_command(), *quiet, *options, "-", f"-o{output_file}"],
        cwd=folder if os.path.isdir(folder) else None,  # so that each file finds its own includes first
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as clang:
        try:
            if sys.platform == "linux":
                import resource

                # It waits for its input, so the limit is in place in time.
                resource.prlimit(clang.pid, resource.RLIMIT_DATA, (MAX_ASSEMBLER_BYTES, MAX_ASSEMBLER_BYTES))
            given, clang.stdin = clang.stdin, None  # `communicate` would send it only when we wait
            assert given
            with suppress(BrokenPipeError), given:  # clang reads all of it before it writes anything
                given.write(text.encode(errors="replace"))
            yield partial(_output, clang, source)
        finally:
            clang.kill()


def _output(clang: subprocess.Popen[bytes], source: Source) -> bytes:
    try:
        output, messages = clang.communicate(timeout=min(MAX_ASSEMBLER_SECONDS, tick()))
    except subprocess.TimeoutExpired:
        tick()
        raise _runaway(
            source, f"assembling takes longer than the limit of {MAX_ASSEMBLER_SECONDS} s"
        ) from None
    if len(output) > MAX_OBJECT_BYTES:
        raise _runaway(source, f"the assembler's output passes the limit of {MAX_OBJECT_BYTES >> 20} MiB")
    if clang.returncode:
        raise _diagnose(messages[: 1 << 16].decode(errors="replace"), source)
    return output


def _runaway(source: Source, cause: str) -> Runaway:
    found = _REPEATS.search(source.text)
    if not found:
        return Runaway(f"{cause}; look for a macro that expands without end", source.name)
    line = source.text.count("\n", 0, found.start()) + 1
    return Runaway(*source.error(f"{cause}; check `{found[0]}` and the like", line).args)


def _diagnose(messages: str, source: Source) -> InputError:
    """The first error, placed where its outermost macro is used."""
    found = _MESSAGE.findall(messages)
    if not found or "out of memory" in messages:
        return _runaway(
            source, f"the assembler stopped, or passed its limit of {MAX_ASSEMBLER_BYTES >> 30} GiB"
        )
    file, line, column, _, cause = found[0]
    for *place, kind, note in found[1:]:
        if kind == "error":
            break
        if note.startswith("while in macro") and file != STDIN:
            file, line, column = place
    if "file not found" in cause or "Could not find include" in cause:
        cause += "; name its folder with -I"
    if file == STDIN or not int(line or 0):
        return source.error(cause, int(line or 0), int(column or 0))
    path = included_path(source, file)
    text = linecache.getline(path, int(line)).rstrip("\n")
    return InputError(f"{cause} (included from {source.name})", path, int(line), int(column or 0), text)
