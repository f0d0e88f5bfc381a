"""Pairs that grow along one axis each, with a right and a wrong translation."""

import re
from typing import NamedTuple

from tests.support import CORPUS
from tests.support.guarded_shapes import kernel_only
from tests.support.threads.loops import staged
from tests.support.workloads import make_pair


class Case(NamedTuple):
    original: str
    right: str
    wrong: str
    extension: str = "rtl"


def _text(*parts):
    return "".join(f"{line}\n" for part in parts for line in ([part] if isinstance(part, str) else part))


def _with_a_bug(original, right):
    """The last store of the last kernel goes one byte too far."""
    start = max(right.rfind("\nsteady {"), right.rfind("\nkernel"))
    end = re.compile(r"^\}|goto kernel", re.MULTILINE).search(right, start).start()
    close = right.index("]", right.rindex("store", start, end))
    offset = re.search(r"( [-+] \d+)?$", right[close - 20 : close]).group()
    moved = f"{int(offset.replace(' ', '') or 0) + 1:+}"
    return Case(original, right, f"{right[: close - len(offset)]} {moved}{right[close:]}")


def random_loops(shape, size=20, stages=4, delta=2, loops=0):
    surrounding = "sequence" if loops else "alone"
    return _with_a_bug(*make_pair(1, size, stages, delta, "up", shape, surrounding, loops))


def _two_stages(early, late, head=(), before=(), after=(), tag=""):
    """`early` runs one iteration ahead of `late`, which finds the index at `j`."""
    step, top = [*early, "j = i", "i = add i, 1"], f"kernel{tag}"

    def finish(place):
        return [line.replace("LABEL", place) for line in late]

    original = _text(head, before, "loop i < n {", step, finish("body"), "}", after)
    right = _text(
        before,
        [f"if i >= n goto done{tag}", *step, f"if i >= n goto last{tag}"],
        [f"{top}:", *finish("steady"), *step, f"if i < n goto {top}"],
        [f"last{tag}:", *finish("epilog"), f"done{tag}:"],
        after,
    )
    return _with_a_bug(original, right)


_HEAD, _LOAD, _STORE = ["noalias x, y", "out"], ["u = load [x + i*8]"], ["store [y + j*8], u"]


def pointers(count):
    each = range(count // 2)
    return _two_stages(
        [f"u{n} = load [x{n} + i*8]" for n in each],
        [line for n in each for line in (f"v = mul u{n}, a", f"store [y{n} + j*8], v")],
        [*[f"noalias x{n}, y{n}" for n in each], "out"],
    )


def live_registers(count):
    sums = [f"s{n}" for n in range(count)]
    late = [f"{name} = add {name}, u" for name in sums]
    return _two_stages(_LOAD, late + _STORE, ["noalias x, y", f"out {', '.join(sums)}"])


def stores(count):
    late = [f"row = mul j, {8 * count}"]
    late += [line for n in range(count) for line in ("u = mul u, a", f"store [y + row + {8 * n}], u")]
    return _two_stages(_LOAD, late, _HEAD)


def assumptions(count):
    return _two_stages(_LOAD, _STORE, _HEAD + [f"assume k{n} > {n} && k{n} < n" for n in range(count)])


def branches(count):
    late = [
        line
        for n in range(count)
        for line in (f"if u & {1 << n % 60} goto LABEL{n}", f"u = mul u, {2 * n + 3}", f"LABEL{n}:")
    ]
    return _two_stages(_LOAD, late + _STORE, _HEAD)


def code_around(count):
    """Branches before the loop, each round a store."""
    before = [
        line
        for n in range(count)
        for line in (f"if k > {n} goto past{n}", f"store [z + {8 * n}], k", "k = mul k, a", f"past{n}:")
    ]
    return _two_stages(_LOAD, _STORE, _HEAD, before)


def nest(depth):
    before = [line for n in range(depth) for line in (f"r{n} = 0", f"loop r{n} < m{n} {{")]
    after = [line for n in reversed(range(depth)) for line in (f"r{n} = add r{n}, 1", "}")]
    row = [f"row = mul r{depth - 1}, 8192", "from = add x, row", "to = add y, row", "i = 0"]
    head = [*_HEAD, f"assume n <= 1024 && m{depth - 1} <= 1024"]
    return _two_stages(["u = load [from + i*8]"], ["store [to + j*8], u"], head, before + row, after)


def _as_lines(statements):
    return statements.replace("{", "{;").replace("}", ";}").replace("; ", ";").replace(";", "\n") + "\n"


def predicated_stages(count):
    original, right = map(_as_lines, kernel_only(count + 1, branches=False))
    return Case(original, right, right.replace(f"- {8 * count}]", f"- {8 * count - 1}]"))


def predicated_loops(count):
    original, right, wrong, _ = predicated_stages(2)
    split = original.index("loop")
    head, body = original[:split].replace("out\n", ""), original[split:]

    def own(text, n):
        return re.sub(r"\b([xyin]|[pv]\d|top)\b", rf"\1_{n}", text)

    bodies = [own(text, n) for text in (head, body) for n in range(count)]
    first = "".join(own(right, n) for n in range(count - 1))
    return Case("out\n" + "".join(bodies), first + own(right, count - 1), first + own(wrong, count - 1))


def assembly_body(count):
    files = [(CORPUS / f"asm/axpy_anycount.{role}.s").read_text() for role in ("orig", "piped")]

    def longer(line):
        more = (f"{('mla', 'add')[n % 2]} {line[1]}, {line[1]}, v7.8h\n" for n in range(count))
        return line[0] + "".join(more)

    original, right = (re.sub(r"mla (v\d+\.8[hH]).*\n", longer, text) for text in files)
    return Case(original, right, right.replace("v3.8H, v18.8H, #2", "v3.8H, v18.8H, #3"), "s")


def _copies(count, extension, files, parts, name, bug):
    """`parts` splits a file into a head, then pieces that are repeated with pieces that are not."""

    def repeated(text, last=lambda piece: piece):
        pieces = re.fullmatch(parts, text, re.DOTALL).groups()
        for at, piece in enumerate(pieces):
            if at % 2:
                yield from (piece.replace(name, f"{name}{n}") for n in range(count - 1))
            yield last(piece) if at % 2 else piece

    original, right = ((CORPUS / file).read_text() for file in files)
    wrong = repeated(right, lambda piece: piece.replace(*bug, 1))
    return Case("".join(repeated(original)), "".join(repeated(right)), "".join(wrong), extension)


def mir_functions(count):
    files = [f"mir/hexagon_daxpy.{when}.mir" for when in ("before", "after")]
    parts = r"(.*?)(  define .*?\n  \}\n)(.*?)(---\nname.*)"
    return _copies(count, "mir", files, parts, "daxpy", ("L2_loadrd_io %45, 0", "L2_loadrd_io %45, 8"))


def mlir_functions(count):
    files = [f"mlir/divide_peel_s3_0_n_2.{when}.mlir" for when in ("before", "after")]
    parts = r"(.*?)(  func\.func.*\n  \}\n)(.*)"
    return _copies(count, "mlir", files, parts, "@kernel", ("arith.divui", "arith.remui"))


def assembly_functions(count):
    files = [f"asm/axpy_anycount.{role}.s" for role in ("orig", "piped")]
    parts = r"(.*?)( +\.global.*)"
    case = _copies(count, "s", files, parts, "axpy_anycount", ("v3.8H, v18.8H, #2", "v3.8H, v18.8H, #3"))

    def with_own_labels(text):
        return "".join(
            part.replace("loop", f".L{n}_") for n, part in enumerate(re.split("(?=.global)", text))
        )

    return Case(*map(with_own_labels, case[:3]), "s")


def _across_cores(head, body):
    """The wrong stages do not send the index."""
    original = _text(head, "loop i < n {", body, "i = add i, 1", "}")
    right = staged(original, threads=2)
    return Case(original, right, re.sub(r"queue i\b,? ?", "queue ", right, count=1))


def threaded_body(count):
    mixing = [line for n in range(count // 2) for line in (f"t = lshr u, {n % 60 + 1}", "u = xor u, t")]
    return _across_cores(_HEAD, [*_LOAD, *mixing, "store [y + i*8], u"])


def threaded_stores(count, apart=True):
    body = [line for n in range(count) for line in (f"u{n} = @work i, {n}", f"store [y{n} + i*8], u{n}")]
    return _across_cores(["out", *[f"noalias y{n}" for n in range(count) if apart]], body)


def threaded_branches(count):
    arms = (
        f"u{n} = @work i, {n}\nif u{n} & 1 goto skip{n}\nsum = add sum, u{n}\nskip{n}:" for n in range(count)
    )
    return _across_cores("out sum", arms)
