"""What the commands share: their exit statuses, Ctrl-C, their output streams and `--version`."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from validator import __version__
from validator.decide.result import EXIT_STATUS, INTERNAL_ERROR
from validator.ir import InputError
from validator.report import text

INTERRUPTED, BROKEN_PIPE = 130, 141
_SECONDS_TO_TIDY_UP = 0.5

Run = Callable[[Sequence[str] | None], int]


def add_version(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")


def guarded(name: str, run: Run, argv: Sequence[str] | None) -> int:
    """Runs a command so that nothing but a verdict exits with a verdict's status.

    With no `argv` the process is the command's own, and is set up to suit it.
    """
    if argv is not None:
        return _status(name, run, argv)
    try:
        gc.disable()  # terms have no cycles, yet on a large loop the collector would take most of the time
        atexit.register(gc.freeze)  # Python's last collections would take a tenth of a small run
        _own_streams()
        interrupted = _watch_for_ctrl_c()
        status = _status(name, run, argv)
        return INTERRUPTED if interrupted.is_set() else status
    except KeyboardInterrupt:
        return INTERRUPTED


def _status(name: str, run: Run, argv: Sequence[str] | None) -> int:
    try:
        try:
            return run(argv)
        finally:
            sys.stdout.flush()  # also what argparse printed, before it exits
    except InputError as error:
        with suppress(InputError, BrokenPipeError):
            text.write(text.error_lines(error), sys.stderr)
        return EXIT_STATUS["error"]
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return BROKEN_PIPE
    except Exception as error:  # Python would exit with 1, which means `invalid`
        with suppress(InputError, BrokenPipeError):
            print(f"{name}: internal error, so no verdict: {type(error).__name__}: {error}", file=sys.stderr)
            if os.environ.get("VALIDATE_TRACEBACK"):
                sys.__excepthook__(type(error), error, error.__traceback__)
        return INTERNAL_ERROR


class _Output(io.FileIO):
    """A standard stream that fails once, with an error that says so, and then drops what it is given."""

    failed = False

    def write(self, data: Any, /) -> int:
        try:
            return len(data) if self.failed else super().write(data)
        except OSError as error:
            self.failed = True
            if isinstance(error, BrokenPipeError):
                raise
            raise InputError(f"cannot write the output: {str(error.strerror).lower()}") from None


def _own_streams() -> None:
    for name in ("stdout", "stderr"):
        given = getattr(sys, name)  # None if it is closed
        raw = _Output(given.fileno(), "w", closefd=False) if given else _Output(os.devnull, "w")
        encoding, errors = given and given.encoding, "replace"  # not every terminal has α and μ
        setattr(sys, name, io.TextIOWrapper(io.BufferedWriter(raw), encoding, errors, line_buffering=True))


def _watch_for_ctrl_c() -> threading.Event:
    """`KeyboardInterrupt` lets a command tidy up, but it waits for C code, and a destructor drops it.

    So a thread hears of the signal too, and ends the process if it is still there a moment later.
    """
    interrupted, (heard, told) = threading.Event(), os.pipe()
    if sys.platform == "win32":  # where only a socket can be told of signals
        return interrupted
    os.set_blocking(told, False)
    signal.set_wakeup_fd(told)
    report = sys.unraisablehook
    sys.unraisablehook = lambda lost: None if lost.exc_type is KeyboardInterrupt else report(lost)

    def watch() -> None:
        while signal.SIGINT not in os.read(heard, 1):
            pass
        interrupted.set()
        time.sleep(_SECONDS_TO_TIDY_UP)
        os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()
    return interrupted
