"""The parser's syntax errors, in the user's terms."""

from __future__ import annotations

import re

from validator.frontends.lalr import Unexpected
from validator.ir import InputError, Source
from validator.ir.source import suggestion

_KEYWORDS = [
    "store",
    "goto",
    "if",
    "loop",
    "pipeline",
    "stages",
    "send",
    "out",
    "noalias",
    "assume",
    "reg",
    "call",
]
_OPERATORS = ["OR_ELSE", "AND_ALSO", "OR", "XOR", "AND", "EQUALITY", "SHIFT", "ORDER", "DIVIDE"]
_WORDS = {
    **dict.fromkeys(_OPERATORS, "an operator"),
    **dict.fromkeys(["NUMBER", "DIGITS"], "a number"),
    **dict.fromkeys(["OPCODE", "OPAQUE", "LOAD", "CALL"], "an opcode"),
    **{"NAME": "a name", "TARGET": "`register =`", "STRING": "a quoted name", "_NL": "the end of the line"},
    **{"COMMA": "`,`", "COLON": "`:`", "LESSTHAN": "`<`", "PLUS": "`+`", "MINUS": "`-`", "TIMES": "`*`"},
    **{"LPAR": "`(`", "RPAR": "`)`", "LSQB": "`[`", "RSQB": "`]`", "LBRACE": "`{`", "RBRACE": "`}`"},
    **{f"_{word.upper()}": f"`{word}`" for word in ("mu", "delta", "prolog", "steady", "epilog")},
    **{f"_{word.upper()}": f"`{word}`" for word in ("stage", "keeps", "queue")},
    **{"GOTO": "`goto`", "PARALLEL": "`parallel`"},
}
_HINTS = [
    (r"(//|;|/\*)", "a comment starts with `#`, and a line holds one statement"),
    (r"=\s*load(\.\w*)?\s+[^[\s]", "write a load as `d = load.T [base + index*scale + offset]`"),
    (r"^\s*store\b(?!\s*=)(?!.*\]\s*,)", "write a store as `store.T [base + index*scale + offset], v`"),
    (r"^\s*\w+\s*=\s*\w+\s*[-+*/&|^]", "write arithmetic with an opcode, as in `d = add a, b`"),
    (r"^\s*\w+\s*=\s*[\w.]+\s*\[", "only `load` takes an address here"),
    (r"^\s*loop\b(?!\s*\w+\s*<[^=])", "write a loop as `loop i < n {`"),
    (r"^\s*send\b", "`send` stands alone; the `queue` after the stage lists what it sends"),
]


def explain(error: Unexpected, source: Source) -> InputError:
    if not error.found:
        return source.error(
            "the file ends inside a block: a `}` is missing", source.text.rstrip().count("\n") + 1
        )
    line = source.line(error.line)
    rest = re.match(r"\s*([\w.]+|\S)", line[error.column - 1 :])
    found = f"`{ascii(rest[1])[1:-1]}`" if rest else "end of the line"
    if rest and rest[1] == "}" and not line[: error.column - 1].strip():
        return source.error("this `}` closes no block, or closes a `pipeline` that lacks a part", error.line)
    lone = re.fullmatch(r"\s*([A-Za-z_]\w*)\s*", line[: error.column - 1].partition(".")[0])
    if lone and lone[1].lower() not in _KEYWORDS:
        hint = suggestion(lone[1].lower(), _KEYWORDS) or "; an instruction starts with `register =`"
        return source.error(f"`{lone[1]}` starts no statement{hint}", error.line)
    for pattern, hint in _HINTS:
        if re.search(pattern, line.partition("#")[0], re.IGNORECASE):
            return source.error(f"unexpected {found}; {hint}", error.line, error.column)
    allowed = error.expected
    wanted = ["a statement"] if "STORE" in allowed else sorted({_WORDS[t] for t in allowed if t in _WORDS})
    return source.error(f"unexpected {found}; expected {' or '.join(wanted)}", error.line, error.column)
