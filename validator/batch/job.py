"""One pair of a batch. Whatever it does, it gets a result."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from validator import api
from validator.decide.result import Result, failed
from validator.frontends.formats import Given, names_of
from validator.ir import InputError


class Job(NamedTuple):
    original: Given
    pipelined: Given
    options: Mapping[str, Any]


def writes_files(options: Mapping[str, Any]) -> list[str]:
    """The options that ask for a file on the whole pair."""
    return [key for key in ("certificate", "html") if options.get(key) is not None]


def run_job(job: Job) -> Result:
    try:
        return api.validate(job.original, job.pipelined, **job.options)
    except Exception as error:
        return crashed(job, error)


def crashed(job: Job, error: BaseException) -> Result:
    if os.environ.get("VALIDATE_TRACEBACK"):
        sys.__excepthook__(type(error), error, error.__traceback__)
    names = names_of(job.original, job.pipelined)
    cause = f"internal error, so no verdict: {type(error).__name__}: {error}"
    return replace(failed(InputError(cause, names[1]), *names), internal=True)
