"""Cut-point proofs that are written by hand."""

from tests.support.core_setup import make_pair
from validator.core.check import check
from validator.core.proofs import CutProof, Node, Step
from validator.core.solver import Clock, Solver
from validator.limits import THOROUGH

RUN = [Step("run", (0,)), Step("run", (1,))]
ON = [Step("follow", (0, 0)), Step("follow", (1, 0))]
END = [*RUN, *ON, Step("finish")]
FRESH = "what is arbitrary is a variable of its own"


class Hand:
    """Makes nodes, starting with a variable for each register, and hands a proof to `check`."""

    def __init__(self, original, pipelined, plain):
        self.pair, self.nodes, self.plain = make_pair(original, pipelined), [], plain
        self.initial = {name: self("var", width) for name, width in self.pair.widths.items()}
        self.memory = self("var", 0)

    def __call__(self, op, width, *args, value=0):
        self.nodes.append(Node(op, width, tuple(self.initial.get(arg, arg) for arg in args), value))
        return len(self.nodes) - 1

    def const(self, value, width=8):
        return self("const", width, value=value)

    def judged(self, steps, *cuts, narrow=False):
        """What is open, in words."""
        start = tuple(self.initial.items()), self.memory
        proof = CutProof(THOROUGH, tuple(self.nodes), *start, cuts, tuple(steps), narrow=narrow)
        return str(check(self.pair, proof, Solver(Clock(600)), plain=self.plain).open or "")
