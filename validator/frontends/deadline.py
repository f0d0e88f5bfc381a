"""Lets a pair's time limit reach the front ends, which read large files in one long call."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_check: ContextVar[Callable[[], object] | None] = ContextVar("deadline", default=None)


@contextmanager
def checked_by(check: Callable[[], object]) -> Iterator[None]:
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def tick() -> None:
    """Raises if the time has run out."""
    if check := _check.get():
        check()
