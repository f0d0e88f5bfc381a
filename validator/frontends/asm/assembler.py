"""Prepares a source for clang's preprocessor and assembler, and has them work on it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from validator.frontends.asm.clang import Runaway, included_path, output_of, running
from validator.frontends.asm.target import Target
from validator.frontends.comments import declaring_comments
from validator.frontends.problem import Reading
from validator.ir import InputError, Source

DECLARED, UNIFIED = "__validate_line_", "__validate_unified"
"""Constants that an object has if a declaration's line, or `.syntax unified`, was really assembled."""

UNIFIED_SYNTAX = re.compile(r"\.syntax[ \t]+unified\b", re.IGNORECASE)
_PREDEFINED = re.compile(
    r"\b__(?:ARM_|riscv_(?!xlen)|thumb2|THUMBEL|VFP_|SOFTFP|(?:clang|llvm|PI[CE]|pi[ce])__)\w*"
)
_BUILT_IN = re.compile(r'^# \d+ "<(?:built-in|command line)>".*\n', re.MULTILINE)  # they count the macros
_INCLUDED = re.compile(r'^# \d+ "([^"<]+)" 1', re.MULTILINE)
_PREPROCESSED = re.compile(r'^[ \t]*#(?:[ \t]*include[ \t]*["<]|define\s|ifn?def\s|if\s)', re.MULTILINE)
# Only the preprocessor joins lines. A backslash that ends a comment is no sign of it.
_CONTINUED = re.compile(
    r'"(?:\\.|[^"\\\n])*"|/\*(?s:.*?)\*/|(?://|[#@][ \t]|^[ \t]*[#@]).*|(\\$)', re.MULTILINE
)
MACRO = re.compile(r"\.macro[ \t]+([\w.$]+)", re.IGNORECASE)
_LAST_COMMA = re.compile(r"^([ \t]*(\w+)[ \t][^;\n]*),[ \t]*$", re.MULTILINE)
_CPP = ("-nostdinc", "-E", "-xassembler-with-cpp")
_FUNC = r"^[ \t]*\.(?:end)?func\b[^\n;]*"
# A compiler's own debugging directives and sections would take the place of the assembler's.
_LINE_DIRECTIVE = re.compile(r"^[ \t]*\.(?:loc|file)[ \t]+\d[^\n;]*", re.MULTILINE)
_DEBUGGING_NAME = re.compile(r"(\.section[ \t]+\.|\.L)(?=debug_|line_table_start)")


def tested_macros(source: Source, reading: Reading, preprocessed: Callable[[], str]) -> set[str]:
    """Those that depend on the CPU or the compiler, and that the file or a header of its names."""
    texts = [source.text, *reading.define]
    if re.search(r"#\s*include", source.text):
        try:
            headers = set(_INCLUDED.findall(preprocessed()))
        except InputError as error:  # an #error, perhaps, which the right CPU does not reach
            if isinstance(error, Runaway) or not _PREDEFINED.search(source.text):
                raise
            headers = set()
        for path in filter(os.path.isfile, [included_path(source, header) for header in headers]):
            with open(path, errors="replace") as header:
                texts.append(header.read())
    return {name for text in texts if "__" in text for name in _PREDEFINED.findall(text)}


def preprocess(source: Source, target: Target, reading: Reading, cpu: str = "") -> str:
    """With the macros of `cpu`, which a -D or -U may follow, or else those of every extension."""
    text = _with_declarations_marked(source) + "\n"
    if not (source.name.endswith(".S") or reading.define or _needs_preprocessor(text)):
        return text
    cpu, _, switch = cpu.partition(" ")
    options = [option for option in target.clang if not (cpu and option.startswith("-march="))]
    options += re.findall(r"-[DU]\w+", switch)
    options += [f"-march={cpu}" if cpu.startswith(("armv", "rv")) else f"-mcpu={cpu}"] if cpu else []
    options += [*_paths(reading), *(f"-D{definition}" for definition in reading.define)]
    output = output_of([*options, *_CPP], text, source)
    return _BUILT_IN.sub("", output.decode(errors="replace"))


def preprocess_again(source: Source, target: Target, reading: Reading, text: str, seen: str) -> str:
    """Replaces the names in `text` that have one meaning in the source, and are not in `seen`.

    `seen` is what the preprocessor made of the source, so a name that stands there is final.
    """
    if not (reading.define or _PREPROCESSED.search(source.text)):
        return text
    options = [*target.clang, *_paths(reading), *(f"-D{definition}" for definition in reading.define), *_CPP]
    everything = output_of([*options, "-dD"], source.text, source).decode(errors="replace")
    meanings: dict[str, set[str]] = {}
    for line, name in re.findall(r"^(#define (\w+).*\n)", everything, re.MULTILINE):
        meanings.setdefault(name, set()).add(line)
    final = set(re.findall(r"\w+", seen))
    definitions = "".join(min(own) for name, own in meanings.items() if len(own) == 1 and name not in final)
    options = [*target.clang, *_CPP]
    return _BUILT_IN.sub("", output_of(options, definitions + text, source).decode(errors="replace"))


def _needs_preprocessor(text: str) -> bool:
    return bool(_PREPROCESSED.search(text)) or ("\\\n" in text and any(_CONTINUED.findall(text)))


def assemble(source: Source, target: Target, reading: Reading, text: str | None = None) -> bytes:
    """An ELF object with a line table. `text` is the source, already preprocessed."""
    text = preprocess(source, target, reading) if text is None else text
    with assembling(source, target, reading, text) as assembled:
        return assembled()


@contextmanager
def assembling(source: Source, target: Target, reading: Reading, text: str) -> Iterator[Callable[[], bytes]]:
    """Starts to `assemble`, and gives the call that waits for the object."""
    text = _DEBUGGING_NAME.sub(r"\1old_", _LINE_DIRECTIVE.sub("", text))
    text = UNIFIED_SYNTAX.sub(rf"\g<0>; .set {UNIFIED}, 1", text)
    for ignored in (_FUNC, *target.ignored_text):
        text = re.sub(ignored, _only_in_strings, text, flags=re.IGNORECASE | re.MULTILINE)
    text = without_last_commas(text)
    options = [*_paths(reading), "-gdwarf-4", "-c", "-xassembler"]
    plain = [target.plain_march] if target.plain_march else []

    def assembled() -> bytes:
        try:
            return output()
        except InputError as error:
            if not plain or "instruction requires" not in error.cause:
                raise
        return output_of([*target.clang, *options], text, source)

    with running([*target.clang, *plain, *options], text, source) as output:
        yield assembled


def without_last_commas(text: str) -> str:
    """GNU as lets the arguments of a macro end with a comma."""
    if not re.search(r",[ \t]*\n", text):
        return text
    macros = set(MACRO.findall(text))
    return _LAST_COMMA.sub(lambda line: line[1] if line[2] in macros else line[0], text)


def printed(source: Source, target: Target, text: str) -> str:
    """What the `.print` directives of `text` say."""
    return output_of([*target.clang, "-c", "-xassembler"], text, source, os.devnull).decode(errors="replace")


def _only_in_strings(found: re.Match[str]) -> str:
    line_start = found.string.rfind("\n", 0, found.start()) + 1
    return found[0] if found.string.count('"', line_start, found.start()) % 2 else ""


def _paths(reading: Reading) -> list[str]:
    return [f"-I{os.path.abspath(path)}" for path in (*reading.include, ".")]


def _with_declarations_marked(source: Source) -> str:
    """Each becomes a directive, so that the assembler itself says which of them are in force."""
    pieces, done = [], 0
    for line, start, end, _ in declaring_comments(source):
        if source.text[source.text.rfind("\n", 0, start) + 1 : start].lstrip().startswith("#"):
            raise source.error("a declaration cannot share its line with a preprocessor directive", line)
        pieces += [source.text[done:start], f";.set {DECLARED}{line}, 1;"]
        done = end
    return "".join([*pieces, source.text[done:]])
