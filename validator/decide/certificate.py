"""Writes a proof's obligations as SMT-LIB that another solver can check. docs/certificates.md has the format.

Each file is named after its contents and the manifest is replaced last, so a folder always holds a whole
certificate or none.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from validator.core.clock import OutOfTime
from validator.core.solver import Solver
from validator.decide.decision import decide
from validator.decide.manifest import (
    FORMAT,
    KIND,
    MANIFEST,
    SCRIPT_NAME,
    digest,
    read_manifest,
    script_name,
    seal,
    stored_problem,
)
from validator.decide.outcome import Outcome
from validator.decide.scripts import scripts_of
from validator.files import write_whole
from validator.frontends.problem import Unchanged
from validator.frontends.rtl import show
from validator.ir import InputError, Program, Source
from validator.version import RELEASE


def _described(given: Program | Source) -> dict[str, str]:
    if isinstance(given, Program):
        return {"name": given.source.name, "sha256": digest(show(given))}
    return {"name": given.name, "sha256": digest(given.text)}


class Certificate:
    """The proofs of a pair's functions. Every method raises `InputError` if it cannot do its job."""

    def __init__(
        self, folder: str | os.PathLike[str], original: Program | Source, pipelined: Program | Source
    ) -> None:
        name = os.fspath(folder)
        if not name or "\0" in name:
            raise InputError("--certificate needs the name of a folder")
        if os.path.lexists(name) and not os.path.isdir(name):
            raise InputError("--certificate needs a folder, and this is a file", name)
        self._folder, self._inputs = Path(name), {"original": original, "pipelined": pipelined}
        self._created: list[str] = []
        self._earlier_scripts()  # refuses somebody else's manifest before any time is spent

    def _earlier_scripts(self) -> set[str]:
        if not os.path.lexists(self._folder / MANIFEST):
            return set()
        try:
            return set(SCRIPT_NAME.findall(json.dumps(read_manifest(self._folder))))
        except InputError as error:
            raise InputError(f"{error.cause}; write the certificate to another folder", error.file) from None

    def _failure(self, cause: str) -> InputError:
        return InputError(f"the proof holds, but it has no certificate: {cause}", str(self._folder))

    def write(self, proved: Iterable[Outcome | Unchanged], solver: Solver) -> None:
        """Replace any earlier certificate in the folder. Other files are left alone."""
        earlier = self._earlier_scripts()
        try:
            functions = [self._function(each, solver) for each in proved]
            manifest = {
                "kind": KIND,
                "format": FORMAT,
                "release": RELEASE,
                **{role: _described(given) for role, given in self._inputs.items()},
                "functions": functions,
            }
            text = json.dumps({**manifest, "seal": seal(manifest)}, indent=1) + "\n"
            write_whole(self._folder / MANIFEST, text)
        except BaseException as error:
            self._remove(self._created)
            if isinstance(error, OutOfTime):
                raise self._failure(f"{error.cause}; {error.advice}") from None
            raise
        self._remove(earlier.difference(SCRIPT_NAME.findall(text)))

    def _function(self, proved: Outcome | Unchanged, solver: Solver) -> dict[str, Any]:
        if isinstance(proved, Unchanged):
            return {"name": proved.function, "unchanged": True, "assumed": [], "obligations": []}
        problem = proved.exact or proved.problem
        if problem.refute:
            raise self._failure(f"`{problem.function}` has tiles, which no certificate can hold")
        if problem.instances:
            raise self._failure(f"`{problem.function}` has scalable vectors, which no certificate can hold")
        if problem.pair.is_staged:
            raise self._failure("the program has stages, which no certificate can hold")
        programs = {"original": show(problem.original), "pipelined": show(problem.pipelined)}
        # The scripts are made from the stored text, just as a recheck makes them.
        stored = stored_problem(programs)
        if stored.pair.widths.keys() != problem.pair.widths.keys():  # RTL has had to quote some names
            proved = decide(stored, solver)
        proof = proved.proof
        made = proof and scripts_of(stored.pair, proof, solver)
        if not (proof and made):
            raise self._failure("it cannot be made again without rewriting")
        obligations, alias_facts = made
        return {
            "name": problem.function or None,
            "unchanged": False,
            "assumed": list(proved._replace(alias_facts=alias_facts, partial=False).assumed),
            "obligations": [
                {"subject": subject, "scripts": {key: self._write(text) for key, text in scripts.items()}}
                for subject, scripts in obligations
            ],
            "programs": programs,
            "proof": proof._asdict(),
        }

    def _write(self, script: str) -> str:
        name = script_name(script)
        if not os.path.lexists(self._folder / name):
            self._created.append(name)
        write_whole(self._folder / name, script)
        return name

    def _remove(self, names: Iterable[str]) -> None:
        """A script that somebody has edited no longer matches its name, and stays."""
        for name in names:
            with suppress(OSError, ValueError):
                if script_name((self._folder / name).read_text(encoding="utf-8")) == name:
                    (self._folder / name).unlink()
