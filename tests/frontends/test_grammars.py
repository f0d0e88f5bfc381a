"""The parser reads a text as lark itself does, whatever state the cache of its tables is in."""

import os
from functools import cache
from random import Random

import lark
import pytest

from tests.support import CORPUS, ROOT
from validator.frontends import lalr_tables
from validator.frontends.grammars import load_parser
from validator.frontends.lalr import Unexpected

TEXT = "loop i < n {\n  i = add i, 1\n}\n"
PIECES = [*'()[]{}<>,:=+-*!"#@.\n \0é', "//", "{-#", "if ", "goto ", "loop ", "0x", "load", "&&", "out"]


class Trees:
    def __getattr__(self, rule):
        return lambda children: lark.Tree(rule, children)


def plain(node):
    if isinstance(node, lark.Tree):
        return node.data, [plain(child) for child in node.children]
    return node.type, node.value, str(node), node.line


@cache
def larks_own(name):
    grammar = (ROOT / "grammar" / f"{name}.lark").read_text("utf-8")
    return lark.Lark(grammar, parser="lalr", maybe_placeholders=False)


def by_lark(name, text):
    try:
        return plain(larks_own(name).parse(text))
    except lark.UnexpectedCharacters as error:
        return error.line, error.column, error.allowed - {"<END-OF-FILE>"}
    except lark.UnexpectedToken as error:
        return error.line, error.token.type != "$END" and error.column, error.expected - {"$END"}


def by_us(parser, text):
    try:
        return plain(parser.parse(text))
    except Unexpected as error:
        return error.line, bool(error.found) and error.column, error.expected - {"$END"}


def edited(random, text):
    at = random.randrange(len(text))
    return text[:at] + random.choice(["", *PIECES]) + text[at + random.choice([0, 1, 5, len(text)]) :]


@pytest.mark.parametrize("name", ["rtl", "mlir"])
def test_trees_and_errors_are_larks(name):
    parser, random = load_parser(name, Trees()), Random(1)
    texts = [path.read_text("utf-8") for path in sorted((CORPUS / name).rglob(f"*.{name}"))]
    short = sorted(texts, key=len)[: len(texts) // 2]
    refused = 0
    for text in ["", *texts, *(edited(random, random.choice(short)) for _ in range(400))]:
        expected = by_lark(name, text)
        assert by_us(parser, text) == expected, text
        refused += len(expected) == 3
    assert 50 < refused < 350


def test_a_grammar_whose_literal_lark_would_tell_apart_afterwards_is_refused():
    with pytest.raises(ValueError, match="WORD matches a literal too"):
        lalr_tables.tables_of('start: "if" WORD | WORD\nWORD: /[a-z]+/')


def loads_rightly():
    return by_us(load_parser("rtl", Trees()), TEXT) == by_lark("rtl", TEXT)


@pytest.fixture
def cached(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert loads_rightly()
    (file,) = (tmp_path / "pipeline-validator").iterdir()
    return file


def test_the_second_load_builds_nothing(cached, monkeypatch):
    monkeypatch.delattr(lalr_tables, "tables_of")
    assert loads_rightly()


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-999], lambda data: data.replace(b"(?i:loop", b"(?i:pool")],
)
def test_damaged_tables_are_built_again(cached, damage, capfd):
    cached.write_bytes(damaged := damage(cached.read_bytes()))
    assert loads_rightly()
    assert cached.read_bytes() != damaged and capfd.readouterr() == ("", "")


def test_tables_for_another_grammar_are_not_taken(cached):
    load_parser("mlir", Trees())
    (other,) = set(cached.parent.iterdir()) - {cached}
    other.replace(cached)
    assert loads_rightly()


def test_another_users_tables_are_not_loaded(cached, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: cached.stat().st_uid + 1)
    monkeypatch.delattr("marshal.loads")
    assert loads_rightly()


def test_a_cache_that_cannot_be_written_does_no_harm(cached, monkeypatch, capfd):
    monkeypatch.setenv("XDG_CACHE_HOME", str(cached))
    assert loads_rightly() and capfd.readouterr() == ("", "")
