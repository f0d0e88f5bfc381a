"""Runs a compilation again, up to its pipeliner and through it."""

from __future__ import annotations

import os
import re
import tempfile
import time
from collections.abc import Iterator, Mapping
from typing import Any

from validator.compiler import store
from validator.compiler.changes import changes_in, without_changes
from validator.compiler.command import values
from validator.compiler.plan import Compilation, run, watching
from validator.compiler.records import Record

_SIDE_OUTPUTS = (
    *("-split-dwarf-output", "-stack-usage-file", "-opt-record-file", "-serialize-diagnostic-file"),
    *("-header-include-file", "-diagnostic-log-file", "-dependency-dot", "-module-dependency-dir"),
    *("-coverage-notes-file", "-ftime-trace", "-stats-file"),
)
"""These files are the build's, so a second run writes them elsewhere."""
_SEARCHED = ["-I", "-iquote", "-isystem", "-idirafter", "-internal-isystem", "-internal-externc-isystem"]
_SEARCHED += ["-c-isystem", "-cxx-isystem"]
_ASKED_FOLDER = re.compile(rb'__has_(?:include|include_next|embed)\s*\(\s*[<"]([^>"\n\0]+)/')


class _Failed(Exception):
    pass


class Rerun:
    """`name` is for the files that are written on this compilation."""

    def __init__(self, folder: str, compilation: Compilation, name: str, options: Mapping[str, Any]) -> None:
        self._folder, self._compilation, self._name, self._options = folder, compilation, name, options
        self._started, self._read = time.time_ns(), list[str]()
        self.written: list[str] = []

    def findings(self) -> Record:
        """What the record gains if the pipeliner changed anything."""
        watched = self._compilation.watchable
        try:
            with tempfile.TemporaryDirectory(prefix="validate-cc-") as scratch:
                after, said = self._stop("after", scratch, watching() if watched else [])
                changes = changes_in(said)
                if watched and not changes:
                    return {}
                before, _ = self._stop("before", scratch, [])
        except (_Failed, OSError) as error:
            return {"verdict": "error", "reason": str(error), "pipeliner": "unseen"}
        if before == after:
            return {"changes": [code for _, code in changes]}
        from validator.compiler.verdicts import judge

        names = [name for name, _ in changes]
        record, self.written = judge(self._name, before, after, names, self._compilation.words, self._options)
        return record | {"changes": [code for _, code in changes]}

    def _stop(self, when: str, scratch: str, more: list[str]) -> tuple[str, str]:
        """The MIR, which is empty if the target has no pipeliner, and the messages."""
        output, listing = os.path.join(scratch, f"{when}.mir"), os.path.join(scratch, "inputs.d")
        words = [*self._redirected(scratch), "-S", "-o", output, "-mllvm", f"-stop-{when}=pipeliner", *more]
        words += ["-dependency-file", listing, "-MT", "mir", "-sys-header-deps"]
        status, said = run(self._folder, words)
        if status:
            errors = re.findall(r".*(?:error|ERROR): .*", without_changes(said))
            raise _Failed(f"clang {'failed' if status > 0 else 'crashed'}: {''.join(errors[:1]) or status}")
        self._read = [self._compilation.source, *(_listed(listing) if os.path.exists(listing) else ())]
        with open(output, encoding="utf-8", errors="backslashreplace") as file:
            text = file.read()
        return text if "\nbody:" in text else "", said

    def _redirected(self, scratch: str) -> Iterator[str]:
        words = self._compilation.words
        for previous, word in zip(["", *words], words, strict=False):
            option, joined, _ = word.partition("=")
            if previous in _SIDE_OUTPUTS:
                yield os.path.join(scratch, previous)
            else:
                yield (
                    f"{option}={os.path.join(scratch, option)}"
                    if joined and option in _SIDE_OUTPUTS
                    else word
                )

    def inputs(self) -> dict[str, Any] | None:
        """What the verdict rests on. None if some of it was edited meanwhile."""
        words = self._compilation.words
        named = [word.rpartition("=")[2] for word in self._redirected(os.devnull)]
        named = [
            each for each in named[1:] if os.path.isfile(os.path.join(self._folder, each))
        ]  # as a profile
        searched = [each for option in _SEARCHED for each in values(words, option)]
        searched += [word[2:] for word in words if word.startswith("-I") and word[2:]]
        files, folders = (
            sorted({os.path.join(self._folder, each) for each in paths})
            for paths in ((*self._read, *named), searched)
        )
        try:
            folders = _with_subfolders(files, folders)
            digest = store.inputs_digest(files, folders)
            edited = any(self._started <= os.stat(file).st_ctime_ns for file in files)
        except OSError:
            return None
        return None if edited else {"files": files, "searched": folders, "inputs": digest}


def _with_subfolders(files: list[str], searched: list[str]) -> list[str]:
    """A name such as `dsp/filter.h` is looked for in that subfolder of each folder. Raises `OSError`."""
    homes = set(map(os.path.dirname, files))
    roots = {os.path.join(each, "") for each in (*searched, *homes)}
    below = {home.removeprefix(root) for home in homes for root in roots if home.startswith(root)}
    for path in files:
        with open(path, "rb") as file:
            below.update(map(os.fsdecode, _ASKED_FOLDER.findall(file.read())))
    return sorted({*searched, *(root + each for root in roots for each in below)})


def _listed(path: str) -> list[str]:
    """The prerequisites in a makefile of one rule."""
    with open(path, "rb") as file:
        words = re.findall(r"(?:\\[ #]|\S)+", os.fsdecode(file.read()).replace("\\\n", " "))
    return [re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words[1:]]
