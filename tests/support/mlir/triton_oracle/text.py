"""Reads a kernel as Triton prints it: one operation a line."""

import re
from dataclasses import dataclass, field
from functools import cache

VALUE = r"%[\w$.-]+(?:#\d+)?"
TOKEN = "!ttg.async.token"


@dataclass(eq=False)
class Block:
    arguments: dict[str, str] = field(default_factory=dict)
    operations: list["Operation"] = field(default_factory=list)


@dataclass(eq=False)
class Operation:
    line: int
    name: str
    text: str
    """What stands between the name and the types."""
    operands: list[str]
    types: list[str]
    """The types before any `->` or `to`."""
    results: dict[str, str]
    blocks: list[Block] = field(default_factory=list)

    @property
    def type(self):
        return next(iter(self.results.values()))

    def number(self, attribute, default=None):
        found = re.search(rf"\b{attribute} = (-?\d+)", self.text)
        return int(found[1]) if found else default


@dataclass
class Kernel:
    body: Block
    multiples: dict[str, int]
    """Each argument's `tt.divisibility`."""
    layouts: dict[str, str]
    amd: bool


def split(text, separator):
    """Splits where no bracket is open."""
    parts, start, depth = [], 0, 0
    for found in re.finditer(rf"{re.escape(separator)}|->|[<(\[{{>)\]}}]", text):
        if found[0] == separator and not depth:
            parts.append(text[start : found.start()].strip())
            start = found.end()
        elif len(found[0]) == 1:
            depth += (found[0] in "<([{") - (found[0] in ">)]}")
    return [*parts, text[start:].strip()]


@cache
def shape_and_element(type_):
    found = re.fullmatch(r"(?:tensor|!ttg\.memdesc)?<((?:\d+x)+)(.*)>", type_)
    if not found:
        return (), type_
    return tuple(map(int, found[1].split("x")[:-1])), split(found[2], ",")[0]


def _listed(text):
    return [each for each in split(text.removeprefix("(").removesuffix(")"), ",") if each]


def _without_locations(line):
    while (start := line.find(" loc(")) >= 0:
        depth = 0
        for bracket in re.finditer(r'"[^"]*"|[()]', line[start:]):
            depth += (bracket[0] == "(") - (bracket[0] == ")")
            if not depth:
                line = line[:start] + line[start + bracket.end() :]
                break
    return line


def _result_types(name, types, after):
    if name.startswith("ttg.async_"):
        return [TOKEN]
    if after is not None:
        return _listed(after)
    if not types:
        return ["i1"]  # `true` and `false`
    if name in ("arith.cmpi", "arith.cmpf"):
        return [types[0].replace(shape_and_element(types[0])[1], "i1", 1)]
    if name == "tt.load":
        return [re.sub(r"!tt\.ptr<(\w+)>", r"\1", types[0])]
    if name == "tt.unsplat":
        return [shape_and_element(types[0])[1]]
    return types[-1:] if name == "arith.select" else types


def _operation(number, line):
    names, name, rest = re.fullmatch(r'(?:(%[^=]*) = )?"?([\w.]+)"?(.*?)(?: \(?\{)?', line).groups()
    text, *signature = split(rest, " : ")
    if name in ("scf.for", "scf.if"):
        text, *after = split(text, "->")
        before = signature[0] if signature else "index"
    else:
        before, *after = split((signature or [""])[0].replace(" to ", " -> "), "->")
    types = _listed(before.replace(" * ", ", "))
    results = []
    for result, count in re.findall(rf"({VALUE})(?::(\d+))?", names or ""):
        results += [f"{result}#{k}" for k in range(int(count))] if count else [result]
    given = _result_types(name, types, after[0] if after else None)
    operands = re.findall(rf"({VALUE})(?![\w$.#-]| =)", text)
    operation = Operation(number, name, text, operands, types, dict(zip(results, given, strict=False)))
    if line.endswith("{"):
        bound = re.findall(rf"({VALUE}) =", text)
        carried = types + list(operation.results.values()) if name == "scf.for" else types
        operation.blocks.append(Block(dict(zip(bound, carried, strict=False))))
    return operation


def _arguments(line):
    inside = split(line[line.index("(") + 1 :], ")")[0]
    return [re.match(rf"({VALUE}): (\S+)(.*)", each).groups() for each in split(inside, ",") if each]


def read(text):
    lines = text.splitlines()
    start = next(number for number, line in enumerate(lines) if line.lstrip().startswith("tt.func"))
    arguments = _arguments(_without_locations(lines[start]))
    function = Operation(start, "tt.func", "", [], [], {}, [Block({name: t for name, t, _ in arguments})])
    inside = [function]
    for number, line in enumerate(lines[start + 1 :], start + 1):
        line = _without_locations(line).strip()
        if line.startswith("^"):
            inside[-1].blocks[-1].arguments = {name: type_ for name, type_, _ in _arguments(line)}
        elif line in ("} else {", "} do {"):
            inside[-1].blocks.append(Block())
        elif line.startswith("}"):
            closed = inside.pop()
            if closed is function:
                break
            if line.startswith("})"):
                closed.results = dict(zip(closed.results, _listed(split(line[2:], "->")[1]), strict=True))
        elif line:
            inside[-1].blocks[-1].operations.append(operation := _operation(number, line))
            if operation.blocks:
                inside.append(operation)
    hints = {name: re.search(r"divisibility = (\d+)", attributes) for name, _, attributes in arguments}
    multiples = {name: int(hint[1]) if hint else 1 for name, hint in hints.items()}
    layouts = dict(re.findall(r"^(#\w+) = (#ttg.*)", text, re.MULTILINE))
    return Kernel(function.blocks[0], multiples, layouts, 'ttg.target = "hip:' in text)


def scopes(block, outer=None):
    """Each operation, with the type of every value that it may use."""
    visible = (outer or {}) | block.arguments
    for operation in block.operations:
        yield operation, visible
        for inner in operation.blocks:
            yield from scopes(inner, visible)
        visible = visible | operation.results
