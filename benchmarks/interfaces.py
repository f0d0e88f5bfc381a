"""Every format through the command, a batch and the library: python -m benchmarks.interfaces"""

import shutil
import sys
import tempfile
from itertools import product
from pathlib import Path
from random import Random

from benchmarks.timing import ms, table, timed
from tests.support import CORPUS
from tests.support.workloads import make_pair, mutate
from validator import find_pairs, validate

VALIDATE = str(Path(sys.executable).with_name("validate"))
IMPORTS = sys.executable, "-c", "import lark, z3, rich.console"
BATCH, REPEATS = 20, 5
CALLS = "import sys, validator; [validator.validate(*sys.argv[2:]) for _ in range(int(sys.argv[1]))]"
GENERATED = {"RTL, block": "block", "RTL, branches": "guarded"}
FOLDERS = {"RTL, nests": "rtl/nests", "RTL, stages": "threads"}
FOLDERS |= {"MIR": "mir", "MLIR": "mlir", "Triton": "triton", "assembly": "asm"}


def command(*arguments):
    return timed(arguments)[0]


def generated(folder, shape, size, verdict):
    """The first random pair, from seeds that nothing else uses, that has this verdict."""
    for seed in range(77_000, 78_000):
        original, pipelined = make_pair(seed, size, 4, 2, "up", shape, "alone")
        texts = original, pipelined if verdict == "valid" else mutate(Random(seed), pipelined)
        if validate(*texts, timeout=5).verdict == verdict:
            paths = [folder / f"{shape}{size}{verdict}.{role}.rtl" for role in ("orig", "piped")]
            for path, text in zip(paths, texts, strict=True):
                path.write_text(text)
            return paths
    raise AssertionError(f"no {verdict} pair")


def lines(path):
    return Path(path).read_text().count("\n")


def from_corpus(name, verdict):
    """The shortest and the longest pair with this verdict."""
    pairs = [
        pair for pair in find_pairs([str(CORPUS / name)]) if f"expect: {verdict}" in Path(pair[1]).read_text()
    ]
    return [choose(pairs, key=lambda pair: lines(pair[1])) for choose in (min, max)]


def row(name, verdict, pair, scratch):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for number in range(BATCH):
        for role, path in zip(("orig", "piped"), pair, strict=True):
            shutil.copy(path, folder / f"{number}.{role}{Path(path).suffix}")
    assert validate(*pair).verdict == verdict
    in_turns = [(command(VALIDATE, *pair), command(*IMPORTS)) for _ in range(REPEATS)]  # so under one load
    alone, imports = map(min, zip(*in_turns, strict=True))
    batch = command(VALIDATE, "--pairs", folder) / BATCH
    first, more = (command(sys.executable, "-c", CALLS, str(count), *pair) for count in (1, 1 + BATCH))
    library = (more - first) / BATCH
    return name, verdict, f"{lines(pair[1]):,}", ms(alone), f"{alone / imports:.2f}", ms(batch), ms(library)


def rows(scratch):
    for name, verdict in product([*GENERATED, *FOLDERS], ("valid", "invalid")):
        if name in GENERATED:
            pairs = [generated(scratch, GENERATED[name], size, verdict) for size in (20, 200)]
        else:
            pairs = from_corpus(FOLDERS[name], verdict)
        yield from (row(name, verdict, pair, scratch) for pair in pairs)


if __name__ == "__main__":
    head = ["Format", "Verdict", "Pipelined lines", "Command", "Over the imports", "Batch, a pair", "Library"]
    with tempfile.TemporaryDirectory() as scratch:
        table(head, rows(Path(scratch)))
    print(f"The imports take {ms(min(command(*IMPORTS) for _ in range(REPEATS)))}.")
