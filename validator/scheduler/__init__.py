"""The bundled modulo scheduler. It is not trusted: `pipeline` hands out only what was proved."""

from validator.scheduler.api import Pipelined, pipeline
from validator.scheduler.bounds import Demand
from validator.scheduler.graph import Edge
from validator.scheduler.machine import Cost, Machine, bundled_machines, load_machine
from validator.scheduler.methods import METHODS, Method
from validator.scheduler.result import Placed, ScheduledLoop, SkippedLoop
from validator.scheduler.timing import Timing
from validator.scheduler.window import Window

__all__ = [
    "METHODS",
    "Cost",
    "Demand",
    "Edge",
    "Machine",
    "Method",
    "Pipelined",
    "Placed",
    "ScheduledLoop",
    "SkippedLoop",
    "Timing",
    "Window",
    "bundled_machines",
    "load_machine",
    "pipeline",
]
