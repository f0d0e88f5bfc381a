"""Registers that are kept as bits are those that a search along each path finds."""

from random import Random

from tests.support.core_setup import make_pair
from validator.ir.analysis.graphs import reachable
from validator.ir.program import reads, writes


def is_read_before_written(pair, start, name):
    def first_use(block):
        for step in filter(None, (*block.code, block.call)):
            if name in (*reads(step), *writes(step)):
                return "read" if name in reads(step) else "written"
        ending = pair.observed if not block.successors else ()
        return "read" if name in (block.condition, *ending) else ""

    blocks = pair.original_cfg.blocks
    found = reachable([start], lambda n: () if first_use(blocks[n]) else blocks[n].successors)
    return any(first_use(blocks[n]) == "read" for n in found)


def test_the_live_registers_are_those_that_some_path_reads_first():
    forms = ["{} = 1", "{} = call f({})", "store [0], {}", "if {} goto l{label}", "{} = udiv {}, {}"]
    for random in map(Random, range(60)):
        lines = [
            f"l{n}:; " + random.choice(forms).format(*random.sample("abcde", 3), label=random.randrange(8))
            for n in range(8)
        ]
        pair = make_pair(f"out a; reg a, b, c, d, e: i64; {'; '.join(lines)}", "a = a")
        for block, live in pair.shapes[0].live.items():
            wanted = {name for name in "abcde" if is_read_before_written(pair, block, name)}
            assert wanted == live & set("abcdez") == {name for name in "abcdez" if name in live}
            assert wanted == set(live) and len(wanted) == len(live)
