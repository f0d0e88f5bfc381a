"""What can be told from the words of a compiler's command, with no driver to ask."""

from __future__ import annotations

import os
from itertools import pairwise
from typing import NamedTuple

_ACTIONS = {"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"}
_BEFORE_OUTPUTS = ("-o", "-MF", "-MT", "-MQ")
_SOURCES = (".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".m", ".mm", ".i", ".ii")


class Command(NamedTuple):
    folder: str
    words: list[str]


def values(words: list[str], option: str) -> list[str]:
    return [value for word, value in pairwise(words) if word == option]


def with_flags(words: list[str], flags: list[str]) -> list[str]:
    end = words.index("--") if "--" in words else len(words)
    return [*words[:end], *flags, *words[end:]]


def without_names(command: Command) -> tuple[Command, str, str] | None:
    """A plain compilation of one file without its file names; and its source and its object."""
    folder, words = command
    kept, sources, outputs = [words[0], *_inputs(words)], _named_sources(words), apparent_outputs(command)
    if "-c" not in kept or not outputs or len(sources) != 1 or sources[0].startswith("-"):
        return None
    kept = [f"\0{os.path.splitext(word)[1]}" if word == sources[0] else word for word in kept]
    return Command(folder, kept), sources[0], outputs[0]


def is_database(word: str) -> bool:
    """Whether it names a compilation database, or the build folder of one, and so no compiler."""
    return word.lower().endswith(".json") or os.path.isdir(word)


def apparent_sources(words: list[str]) -> list[str]:
    """A response file stands for those in it."""
    inputs, sources = _inputs(words), _named_sources(words)
    if sources or {"-c", "-S"}.isdisjoint(words):
        return sources
    if {"c", "c++"}.intersection(values(words, "-x")) or {"-xc", "-xc++"}.intersection(words):
        return [word for word in inputs if word == "-" or not word.startswith("-")][-1:]
    return [word[1:] for word in inputs if word.startswith("@")]


def apparent_outputs(command: Command) -> list[str]:
    folder, words = command
    sources = apparent_sources(words)
    stems = [os.path.splitext(os.path.basename(each))[0] for each in sources if each in words]
    objects = [f"{stem}.o" for stem in stems if _ACTIONS.intersection(words) == {"-c"}]
    return [os.path.join(folder, each) for each in (values(words, "-o")[-1:] or objects) if sources]


def _inputs(words: list[str]) -> list[str]:
    """The arguments, but for the names of outputs."""
    return [word for previous, word in pairwise(words) if previous not in _BEFORE_OUTPUTS]


def _named_sources(words: list[str]) -> list[str]:
    return [word for word in _inputs(words) if word.lower().endswith(_SOURCES)]
