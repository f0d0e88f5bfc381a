"""Parsers for the grammars in `grammar/`, with their tables kept in the user's cache folder."""

from __future__ import annotations

import marshal
import os
import pkgutil
import sys
import zlib
from contextlib import suppress

from validator.cache import cache_folder
from validator.files import write_whole
from validator.frontends.lalr import Parser, Tables
from validator.ir import InputError
from validator.version import RELEASE

_LAYOUT = 1  # raise it when `Tables` changes


def load_parser(name: str, builder: object) -> Parser:
    """An LALR parser for `grammar/NAME.lark`. Only the first run needs lark."""
    grammar = pkgutil.get_data("validator.grammar", f"{name}.lark")
    assert grammar is not None
    key = f"{RELEASE} {_LAYOUT} {sys.implementation.cache_tag}\n".encode() + grammar
    path = os.path.join(cache_folder(), f"{name}-{zlib.crc32(key):08x}.tables")
    return Parser(_stored(path, key) or _built(path, key, grammar.decode()), builder)


def _sealed(key: bytes, data: bytes) -> bytes:
    return key + zlib.crc32(data).to_bytes(4) + data


def _stored(path: str, key: bytes) -> Tables | None:
    """The tables decide what a program means, so they must be whole, for this grammar, and the user's own."""
    with suppress(OSError), open(path, "rb") as file:
        contents = file.read()
        data = contents[len(_sealed(key, b"")) :]
        own = sys.platform == "win32" or os.fstat(file.fileno()).st_uid == os.geteuid()
        if own and data and contents == _sealed(key, data):
            tables: Tables = marshal.loads(data)
            return tables
    return None


def _built(path: str, key: bytes, grammar: str) -> Tables:
    from validator.frontends.lalr_tables import tables_of

    tables = tables_of(grammar)
    with suppress(InputError):
        write_whole(path, _sealed(key, marshal.dumps(tables)))
    return tables
