"""Every limit that can change a verdict. docs/limits.md lists them."""

from __future__ import annotations

from typing import NamedTuple

# Input past these is refused.
MAX_FILE_BYTES = 32 * 2**20
MAX_NESTING = 128  # of blocks, and of operators in a condition
MAX_WIDTH = 2048
MAX_STAGES = 1024  # mu and delta
MAX_THREAD_STAGES = 16  # in a `stages` block
MAX_UNROLLED = 500_000  # instructions in mu + delta iterations
MAX_LITERAL_CHARACTERS = 200
MAX_YAML_NESTING = 16
MAX_STACK_SKEWS = 16  # copies of a function that realigns sp
MAX_ASSEMBLER_SECONDS = 10
MAX_ASSEMBLER_BYTES = 2**30
MAX_OBJECT_BYTES = 16 * 2**20
MAX_MACHINE_INSTRUCTIONS = 200_000  # in a file, and in a function with its subroutines in place

# A front end looks no further than these.
MAX_CONSTANT_NESTING = 8  # of an address in LLVM IR
MAX_PHI_NESTING = 3  # of two pointers in LLVM IR that are compared edge by edge
TILE_ELEMENTS = 131_072  # in a Triton tensor, for a counterexample to be run
TILE_TRIPS = 8  # of all the loops of a Triton original, in such a run
MAX_TYPE_NESTING = 200  # of `!tbaa` types, which may be cyclic
MAX_METADATA_NESTING = 2
MAX_DERIVATION = 6  # instructions back from a changed MIR loop that its addresses are followed
MAX_FRAME_BYTES = 16 * 2**20
MAX_CELLS = 128  # of an MLIR allocation that is kept in registers
MAX_LANES = 1024
MAX_MLIR_WIDTH = 512

DEFAULT_TIMEOUT, LONGEST_TIMEOUT = 60.0, 1e6
FIRST_TURN_SECONDS, TURN_GROWTH = 2.0, 4  # for one of several functions, and from one round to the next
MAX_MEMORY_BYTES = 2 * 2**30  # for z3, and again for the rest of the work on a pair


class Budget(NamedTuple):
    """What one attempt at a proof may ask of z3."""

    name: str
    thorough: bool
    """Whether z3 gets bit-vectors and memory. If not, it sees only the arithmetic of counters."""
    effort: int
    """For one query, in z3's own units, which unlike seconds are the same from run to run."""


QUICK = Budget("quick", False, 1_500_000)
THOROUGH = Budget("thorough", True, 1_500_000)
PATIENT = Budget("patient", True, 100_000_000)
NESTS = Budget("nests", False, 120_000_000)


class Limit(NamedTuple):
    """A bound on a search. An `unknown` that it causes names it."""

    most: int
    what: str

    def __str__(self) -> str:
        return f"the limit of {self.most:,} {self.what}"


PEELED_PASSES = Limit(3, "passes of a kernel that are followed before it must have an invariant")
UNROLLED_PASSES = Limit(1024, "passes of a loop with a constant count that are followed one by one")
LAG = Limit(4096, "blocks that the original may run while the pipelined program stands still")
LAG_QUERIES = Limit(128, "questions to z3 about blocks that the original runs alone")
PATHS_APART = Limit(256, "paths that cannot be merged before a loop")
STAGES = Limit(32, "passes in which a predicated kernel fills")
DRAINED_PASSES = Limit(40, "passes of a kernel after the original's loop has ended")
LOOKAHEAD = Limit(8, "trips by which one guard may look further ahead than the last")
NEST_DEPTH = Limit(150, "operations in a row behind one value of a nest")
NEST_UNFOLDINGS = Limit(4, "loop heads in a row that a value of a nest is followed through")
NEST_GUESSES = Limit(48, "guesses at which instruction of the original one of a nest is")
ACCUMULATORS = Limit(8, "parts of a split reduction")
RING_SLOTS = Limit(8, "buffers in a ring")
RING_PERIOD = Limit(20, "passes after which rings of several sizes are all back at their start")
FORKS_A_TRIP = Limit(8, "branches of the original, in one trip, that the pipelined program does not decide")
TRIP_CONDITIONS = Limit(200, "conditions that decide whether one instruction of a staged loop runs")
TRIP_DECISIONS = Limit(500_000, "ways in which the conditions of a staged loop combine")
TRIPS_IN_FLIGHT = 2**24  # the deepest queue; with no bound, any array would wrap around into itself

# The search for an input on which the original ends.
ENDING_FUEL = 10_000  # instructions in a run
ENDING_PASSES = 70  # of a loop that are followed exactly
ENDING_QUERIES = Limit(300, "questions to z3")
ENDING_BLOCKS = Limit(5_000, "blocks")
ENDING_EFFORT = 1_000_000

# The search for a counterexample.
RUN_FUEL = Limit(8_000_000, "instructions in one run")
SCREENED_INPUTS, SCREENED_AT_ONCE = 800, 300  # random and edge inputs for assembly
SCREENING_MACHINE_FUEL, SCREENING_FUEL = 40_000_000, 150_000  # instructions
REPLAY_FUEL = 2_000_000  # instructions
MODEL_TRIPS = 2**20  # from a loop's end
NEST_SIZE = Limit(2**14, "points in a row of a nest that is run")
MODEL_EFFORT = 3_000_000
MODELS_GIVEN_UP = 2  # queries about the data of lifted code
OVERLAPS_TRIED = 24  # for each trip count
ACCESSES_COMPARED = 300  # that are searched for pairs that have changed places
LITERALS_TRIED = 3
QUICK_LENGTHS = 2  # of scalable vectors, that are run before a thorough proof is tried
EXTREMES_TRIED = 48  # inputs with a bound or a step at the edge of its type
PATH_STEPS = 300
PATH_FAILURES = 10
DIFFERENCES_EXAMINED = 12  # of one run
DOUBTED_FUEL = 80_000  # instructions, in runs that differ but are not believed; each counts 1,000 more
STEERING_RUNS = 1000  # in search of inputs that reach more of the pipelined program
STEERING_FUEL = 240_000  # instructions of the original, in all the runs of one such search
LONG_STEERING_FUEL = 1_500_000
AIMING_FUEL = 500_000  # instructions of the original, in search of a way to a loop that differs
UNENDED_FUEL = 1_000_000  # instructions in runs of such a function, if none of them ends
ENDLESS_PERIOD = 256  # blocks

# For one script of a certificate: cvc5's resource units, and CPU time.
RECHECK_EFFORT, RECHECK_SECONDS = 200_000, 2.0

# The scheduler.
MAX_SCHEDULED = 10_000  # instructions in a body, once unrolled
MAX_MACHINE_NUMBER = 1000  # any number in a machine file
AFFINE_TERMS = 8  # a longer sum is no address, and following it would take quadratic time
NEST_CODE = 600  # instructions in the prolog, kernel and epilog of one line of a nest
NEST_DISTANCE = 32  # rows or columns; a longer dependence counts as one of any length
GUARDED_SIZE = 1 << 20  # of each register in a size or a stride; with more, the nest runs as `inner`
STRIPE_ROWS, SHORT_ROW = 8, 16
TIMED_ROWS, TIMED_COLUMNS = 24, 48  # both are multiples of most stripes' heights, so as to favour none
TIMED_NEST_STEPS = 300_000  # instructions in a run whose cycles are counted
NEST_PROOFS = 2  # versions of one nest that are handed to the validator
PLACEMENTS_PER_NODE = 4  # in one attempt at an II
PLACEMENT_RETRIES, RETRIED_NODES = 4, 200  # further attempts at an II, and the nodes in all of them
SEARCH_SECONDS = 2.0  # of the exact search on each loop, by default
# That search is rationed in z3's own units and in formula size, so that results do not depend on the
# host's speed. These rates use up a part of each second; the clock stops only a slow host.
SEARCH_EFFORT_PER_SECOND, SEARCH_CLAUSES_PER_SECOND = 3_000_000, 150_000

# Stages for several cores. Cycles are estimates.
MAX_THREADS, MAX_C_WIDTH = 256, 128
EXTERNAL_CYCLES, INNER_TRIPS = (
    200,
    32,
)  # of a call or an opaque operation, and of a loop with no constant count
MESSAGE_CYCLES, VALUE_CYCLES = 4, 1  # to send a message, and each value in it; the same again to receive it
LEAST_SPEEDUP, QUEUE_SHARE = 1.25, 0.3  # a cut must expect the first, and spend at most the second on queues
OVERLAP_CYCLES = 120  # of two recurrences, that one core runs at the same time
CUTS_TRIED = 8

# Blame, the precondition and the picture.
TRACED_STEPS, TRACED_STEPS_A_SECOND = 150_000, 10_000  # the rate is well below that of a slow machine
DIAGNOSIS_SHARE = 0.25  # of the time left, for a precondition, and again for a run to draw
PRECONDITION_SECONDS, PRECONDITION_VERDICTS = 6.0, 8  # the longer of these, in the time of the verdict
QUERIES_A_GUESS = 80  # to z3, for one precondition
WEAKENING_SECONDS, WEAKENING_PROOFS = 2.0, 3  # the longer of these, in the time of the stronger guess's proof
CELLS_TRIED = 16  # that may hold a pointer, and again that may hold a count
BUILT_IN_TRIPS = 512  # of a pipelined program that ignores the count
PICTURE_SECONDS = 5.0
REPRODUCER_RUNS = 300  # that tell the data of a counterexample from its pointers and counts
