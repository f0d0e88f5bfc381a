"""Asks a compiler's driver what a command would do. Only it knows, given response files and such."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Sequence
from typing import Any, NamedTuple

from validator.compiler import store
from validator.compiler.command import Command, values, with_flags, without_names

_VARIABLES = ["PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SDKROOT", "SOURCE_DATE_EPOCH"]
_VARIABLES += ["CCC_OVERRIDE_OPTIONS", "COMPILER_PATH", "CL", "_CL_", "INCLUDE"]
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_FOR_THE_BUILD = {"-o": 1, "-dependency-file": 1, "-MT": 1, "-MP": 0, "-sys-header-deps": 0, "-dumpdir": 1}
_FOR_THE_BUILD |= {"-emit-obj": 0, "-S": 0, "-fcolor-diagnostics": 0, "-fdiagnostics-color": 0}
"""Options of `clang -cc1` that leave the code as it is, each with the number of its values."""
_AGAINST_WATCHING = re.compile("--?(print-|filter-p|record-command-line|dwarf-debug-flags|fembed-bitcode)")
"""These would hide a change, put the watching flags into the object, or refuse them."""
_LOOPS = "void f(volatile int *p, int n) { while (n--) while (*p) *p = n; }"
_ALWAYS_CHANGES = "phi-node-elimination"
_PROBED = ("-triple", "-target-cpu", "-tune-cpu", "-target-feature", "-target-abi", "-mllvm")


class Compilation(NamedTuple):
    """One source file on its way to machine code."""

    source: str
    words: list[str]
    """The `clang -cc1` command, without its action and its output."""
    output: str
    """The object, or the program that the same command links."""
    obstacle: str
    """Why it cannot be validated, if so."""
    pipelines: bool
    """Whether the pipeliner looks at loops under these flags."""
    watchable: bool
    """Whether `watching` works."""


def watching(name: str = "pipeliner") -> list[str]:
    """With these, clang prints each function that a pass changes. The window scheduler makes no remarks."""
    return ["-mllvm", "-print-changed=quiet", "-mllvm", f"-filter-passes={name}"]


def run(folder: str, words: Sequence[str], text: str = "") -> tuple[int, str]:
    """The exit status and the messages. Raises `OSError`."""
    done = subprocess.run(words, cwd=folder, input=text.encode(), capture_output=True)
    return done.returncode, os.fsdecode(done.stderr)


def plan(command: Command) -> list[Compilation] | None:
    """None unless the compiler is clang. Raises `OSError`, and `ValueError` if clang refuses the command."""
    folder, words = command
    key = _key(command)
    if known := _recall(key):
        return [Compilation(*each) for each, _ in known["found"]] if known["clang"] else None
    status, said = run(folder, with_flags(words, ["-###"]))
    clang = bool(re.search(r"^.*clang version \d.*\nTarget: ", said, re.MULTILINE | re.IGNORECASE))
    if clang and (status or re.search(r"^\S+: error: ", said, re.MULTILINE)):
        raise ValueError("; ".join(re.findall(r"error: (.*)", said)))
    found = _compilations(folder, said) if clang else []
    if "Configuration file: " not in said and not any(word.startswith("@") for word in words):
        entry = {"clang": clang, "found": [(each, store.clang_stamp(each.words[0])) for each in found]}
        store.remember(key, entry)
        if len(found) == 1 and found[0].watchable and (unnamed := without_names(command)):
            store.remember(_key(unnamed[0]), entry)
    return found if clang else None


def plan_of_a_sibling(command: Command) -> list[Compilation] | None:
    """That of a command with other file names. It saves asking, but serves only if nothing is pipelined."""
    if (unnamed := without_names(command)) and (known := _recall(_key(unnamed[0]))):
        _, source, output = unnamed
        return [Compilation(*known["found"][0][0])._replace(source=source, output=output, words=[])]
    return None


def _key(command: Command) -> str:
    name = command.words[0]
    paths = (
        os.path.join(command.folder, each, name) for each in ([""] if os.sep in name else os.get_exec_path())
    )
    program = next(filter(None, map(store.program_stamp, paths)), None)
    return store.digest(
        store.file_digest(__file__), command, program, [os.environ.get(n) for n in _VARIABLES]
    )


def _recall(key: str) -> Any:
    """A wrapper may stay the same while the clang behind it changes."""
    known = store.recall(key)
    return (
        known if known and all(store.clang_stamp(c[1][0]) == stamp for c, stamp in known["found"]) else None
    )


def _compilations(folder: str, said: str) -> list[Compilation]:
    jobs = [
        [re.sub(r"\\(.)", r"\1", word[1:-1]) for word in re.findall(_QUOTED, line, re.DOTALL)]
        for line in re.findall(f"^(?: {_QUOTED})+$", said, re.MULTILINE | re.DOTALL)
    ]
    made = {output: job[-1] for job in jobs for output in values(job, "-o") if output != job[-1]}
    return [
        _compilation(folder, job, made, _last_output(jobs[number:]))
        for number, job in enumerate(jobs)
        if job[1:2] == ["-cc1"] and _leads_to_code(job)
    ]


def _is_lto(job: list[str]) -> bool:
    return any(word.startswith("-flto=") for word in job)


def _leads_to_code(job: list[str]) -> bool:
    if "-emit-llvm" in job or "-emit-llvm-bc" in job:
        return _is_lto(job)
    return "-emit-obj" in job or "-S" in job


def _last_output(jobs: list[list[str]]) -> str:
    output = ""
    for job in jobs:
        if not output or output in job:
            output = next(reversed(values(job, "-o")), output)
    return output


def _compilation(folder: str, job: list[str], made: dict[str, str], output: str) -> Compilation:
    source, obstacle = job[-1], ""
    if _is_lto(job):
        obstacle = "with -flto the pipeliner runs in the linker, out of sight; check a build without it"
    elif source in made:
        for _ in made:
            source = made.get(source, source)
        obstacle = "clang compiles it in several steps, as with -save-temps; check a build without that"
    elif source == "-" or not os.path.isfile(os.path.join(folder, source)):
        obstacle = "it can be read only once; compile it from a file"
    pipelines, watchable = _probe(folder, job)
    watchable &= not _is_lto(job)
    watchable &= not any(map(_AGAINST_WATCHING.match, job))
    words, rest = [], iter(job)
    for word in rest:
        if _FOR_THE_BUILD.get(word):
            next(rest)
        elif word not in _FOR_THE_BUILD and not word.startswith("-fmessage-length="):
            words.append(word)
    return Compilation(source, words, os.path.join(folder, output), obstacle, pipelines, watchable)


def _probe(folder: str, job: list[str]) -> tuple[bool, bool]:
    """Tries a nest of loops, on which a pipeliner that runs at all makes a remark."""
    flags = [word for option in _PROBED for value in values(job, option) for word in (option, value)]
    flags += [word for word in job if re.fullmatch(r"-O\w*", word)]
    key = store.digest(store.file_digest(__file__), store.clang_stamp(job[0]), flags)
    if not (found := store.recall(key)):
        probe = [*job[:2], *flags, "-Rpass-missed=pipeliner", "-S", "-o", "-", "-x", "c", "-"]
        status, said = run(folder, probe + watching(_ALWAYS_CHANGES), _LOOPS)
        watchable = f"({_ALWAYS_CHANGES}) on f ***\n# Machine code for function f:" in said
        if status:
            status, said = run(folder, probe, _LOOPS)
        found = bool(status) or "-Rpass-missed=pipeliner" in said, watchable
        store.remember(key, found)
    return found[0], found[1]
