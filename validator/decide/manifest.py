"""A certificate's manifest: names, hashes, and a proof as JSON. docs/certificates.md has the format."""

from __future__ import annotations

import hashlib
import json
import re
from pathlib import Path
from typing import Any

from validator.core.proofs import BlockProof, CutForm, CutProof, LinkForm, NestProof, Node, Proof, Step
from validator.documents import json_in
from validator.frontends.problem import Problem
from validator.frontends.rtl import parse
from validator.ir import InputError, Source
from validator.limits import Budget

KIND, FORMAT, MANIFEST = "pipeline-validator certificate", 1, "manifest.json"
SCRIPT_NAME = re.compile(r"[0-9a-f]{32}\.smt2")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def script_name(text: str) -> str:
    return f"{digest(text)[:32]}.smt2"


def seal(manifest: dict[str, Any]) -> str:
    """Shows an edit. Anyone can seal a manifest again, so a recheck does not rest on it."""
    return digest(json.dumps({**manifest, "seal": None}, sort_keys=True))


def read_manifest(folder: Path) -> dict[str, Any]:
    """Raises `InputError` unless the folder holds a manifest in a format that this release knows."""
    path = folder / MANIFEST
    manifest = json_in(Source.read(path).text, str(path))
    if not isinstance(manifest, dict) or manifest.get("kind") != KIND:
        raise InputError("this is not the manifest of a certificate", str(path))
    if manifest.get("format") != FORMAT:
        raise InputError(f"this release knows format {FORMAT}, not {manifest.get('format')}", str(path))
    return manifest


def stored_problem(programs: dict[str, str]) -> Problem:
    original, pipelined = (
        parse(Source.of(programs[role], f"<{role}>")) for role in ("original", "pipelined")
    )
    return Problem(original, pipelined)


def stored_proof(fields: dict[str, Any]) -> Proof:
    """From what JSON made of the proof's `_asdict()`."""
    budget = Budget(*fields["budget"])
    if "links" in fields:
        nodes, initial, counters, links = (_frozen(fields[key]) for key in NestProof._fields[1:])
        forms = tuple(LinkForm(*each) for each in links)
        return NestProof(budget, tuple(Node(*each) for each in nodes), initial, counters, forms)
    if "steps" not in fields:
        return BlockProof(budget)
    nodes, cuts, steps = (_frozen(fields[key]) for key in ("nodes", "cuts", "steps"))
    return CutProof(
        budget,
        tuple(Node(*each) for each in nodes),
        _frozen(fields["initial"]),
        fields["memory"],
        tuple(CutForm(*each) for each in cuts),
        tuple(Step(*each) for each in steps),
        fields.get("straight", False),
        fields.get("narrow", False),
    )


def _frozen(data: Any) -> Any:
    return tuple(map(_frozen, data)) if isinstance(data, list) else data
