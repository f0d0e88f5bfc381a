"""Cuts loops into stages for several cores. It is not trusted: only what was proved is handed out."""

from validator.scheduler.threads.api import Threaded, across_cores
from validator.scheduler.threads.result import CutLoop, Unit

__all__ = ["CutLoop", "Threaded", "Unit", "across_cores"]
