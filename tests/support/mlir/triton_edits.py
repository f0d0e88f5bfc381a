"""Edits of a Triton kernel's waits, indexes, masks and guards. Each keeps the kernel well typed."""

import re

from tests.support.mlir.triton_oracle.text import TOKEN, VALUE, read, scopes, shape_and_element

SIGNED = ("slt", "sle", "sgt", "sge", "eq", "ne", "ult", "uge")
# For each kind: a pattern, and what may stand in its place.
REWRITES = {
    "wait": [
        (r"(?<=num = )\d+|(?<=pendings = )\d+", lambda old: [max(int(old) + by, 0) for by in (-1, 1, 2)]),
        (r"ttg\.async_commit_group.*|ttg\.async_wait.*", lambda old: [f"ub.poison : {TOKEN}"]),
        (r"isAsync = true", lambda old: ["isAsync = false"]),
    ],
    "index": [
        (r"(?<=arith\.constant )-?\d+(?= : i32)", lambda old: [int(old) - 1, int(old) + 1]),
        (r"arith\.addi|arith\.subi", lambda old: ["arith.addi", "arith.subi"]),
        (r"(?<=contiguity = )\d+", lambda old: [int(old) * 2, max(int(old) // 2, 1)]),
    ],
    "mask": [
        (rf" mask {VALUE}( other {VALUE})?| other {VALUE}", lambda old: [""]),
        (rf"(?<=tt\.load ){VALUE}(, {VALUE})+", lambda old: [old.split(",")[0], old.rpartition(",")[0]]),
        (rf"(?<=tt\.store ){VALUE}, {VALUE}, {VALUE}", lambda old: [old.rpartition(",")[0]]),
        (r"arith\.andi", lambda old: ["arith.ori", "arith.xori"]),
    ],
    "guard": [(r"(?<=cmpi )\w+", lambda old: SIGNED)],
}
ORDERED = re.compile(r"ttg\.(async|local)_|ttng\.|tt\.(load|store)")


def _kind_of_operand(operation, type_):
    shape, element = shape_and_element(type_)
    if type_ == TOKEN:
        return "wait" if operation.name.startswith("ttg.async_") else None
    if element == "i1" and not shape:
        return "guard"
    if element == "i1" or (element[0] == "f" and re.search("select|tt.load|async_copy", operation.name)):
        return "mask"
    if element[0] == "f" and "memdesc" not in type_:
        return None
    return "guard" if operation.name == "arith.cmpi" else "index"


def _rewrites(lines, operation):
    line = lines[operation.line]
    for kind, rewrites in REWRITES.items():
        for pattern, choices in rewrites:
            for found in re.finditer(pattern, line):
                yield kind, [_replaced(operation, line, found.span(), new) for new in choices(found[0])]


def _replaced(operation, line, span, new):
    what = f"`{line[slice(*span)]}` to `{new}` in {operation.name}"
    return what, {operation.line: f"{line[: span[0]]}{new}{line[span[1] :]}"}


def _other_operands(lines, operation, visible):
    line = lines[operation.line]
    start = line.index(operation.text, line.index(operation.name) + len(operation.name))
    for found in re.compile(VALUE).finditer(line, start, start + len(operation.text)):
        type_ = visible.get(found[0])
        if type_ and not line.startswith(" =", found.end()) and (kind := _kind_of_operand(operation, type_)):
            others = [name for name, its in visible.items() if its == type_]
            yield kind, [_replaced(operation, line, found.span(), other) for other in others]


def _moves(lines, block):
    """Moves a wait, copy or access across others, as far as its operands and users let it."""
    operations = block.operations[:-1]
    for at, operation in enumerate(operations):
        for inner in operation.blocks:
            yield from _moves(lines, inner)
        if not ORDERED.match(operation.name):
            continue
        line, edits = lines[operation.line], []
        for way, passed in (("above", operations[:at][::-1]), ("below", operations[at + 1 :])):
            for other in passed:
                tied = other.results.keys() & operation.operands or operation.results.keys() & other.operands
                if tied or other.blocks:
                    break
                if ORDERED.match(other.name):
                    both = (line, lines[other.line]) if way == "above" else (lines[other.line], line)
                    what = f"{operation.name} {way} line {other.line + 1}"
                    edits.append((what, {operation.line: "", other.line: "\n".join(both)}))
        yield "wait", edits


def places(text):
    """For each kind, a list of places. A place is a list of edits: words, and the new lines by number."""
    lines, body = text.splitlines(), read(text).body
    found = list(_moves(lines, body))
    for operation, visible in scopes(body):
        found += [*_rewrites(lines, operation), *_other_operands(lines, operation, visible)]
    kinds = {}
    for kind, edits in found:
        if edits := [edit for edit in edits if any(lines[at] != line for at, line in edit[1].items())]:
            kinds.setdefault(kind, []).append(edits)
    return kinds


def mutants(text, rng):
    """Every mutant once, as (words, text). The kinds take turns by lot, and so do the places of a kind."""
    kinds, lines, seen = places(text), text.splitlines(), set()
    while kinds:
        place = rng.choice(kinds[kind := rng.choice(sorted(kinds))])
        what, changed = place.pop(rng.randrange(len(place)))
        kinds[kind] = [each for each in kinds[kind] if each]
        if not kinds[kind]:
            del kinds[kind]
        mutant = "".join(f"{changed.get(number, line)}\n" for number, line in enumerate(lines))
        if mutant not in seen:
            seen.add(mutant)
            yield f"{kind}: line {next(iter(changed)) + 1}, {what}", mutant
