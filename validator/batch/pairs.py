"""Finds each file's partner: by its name, by a project's patterns, or in a second folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from validator.batch.patterns import Pattern, matches_any
from validator.frontends.formats import FORMATS
from validator.frontends.suffixes import ancestors
from validator.ir import InputError

Found = list[tuple[str, str] | InputError]
_NAME = re.compile(r"(.*\.)(orig|piped|before|after)(\.(?:rtl|mir|mlir|s))", re.IGNORECASE | re.DOTALL)
_ROLES = {role: roles for roles in (("orig", "piped"), ("before", "after")) for role in roles}
WAYS_TO_PAIR = "X.orig.EXT with X.piped.EXT, .before with .after, or by `pairs` in the settings"


class Pairing(NamedTuple):
    """What a project says of its pairs."""

    patterns: Sequence[Pattern] = ()
    exclude: Sequence[str] = ()
    """Patterns of whole paths. A pair is left out if either of its files matches one."""

    def keeps(self, *files: str) -> bool:
        return not any(matches_any(file, self.exclude) for file in files)

    def pairs(self, absence: str) -> Found:
        """Those of the patterns. A file or a pattern that is in none is an error."""
        pairs: dict[tuple[str, str], None] = {}
        lone: dict[str, str] = {}
        errors: Found = []
        for pattern in self.patterns:
            unread = list[OSError]()
            names = [name for folder in pattern.folders() for name in files_in(folder, unread)]
            known = set(names)
            for name in sorted(known):
                originals = pattern.originals_of(name)
                if original := next(filter(known.__contains__, originals), None):
                    pairs[original, name] = None
                if partner := originals[-1] if originals else pattern.pipelined_of(name):
                    lone.setdefault(name, f"its partner {_near(partner)} {absence}")
            errors += map(_unreadable, unread)
            if not any(map(pattern.claims, known)):
                errors.append(pattern.error("no file matches this entry of `pairs`"))
        return self._settled(list(pairs), lone, "; if it needs none, add it to `exclude`") + errors

    def of_folders(self, originals: str, pipelined: str) -> Found:
        """A pipelined file has its original's path in the other folder, perhaps with a suffix."""
        if missing := [folder for folder in (originals, pipelined) if not os.path.isdir(folder)]:
            return [InputError("there is no such folder", missing[0])]
        if os.path.samefile(originals, pipelined):
            return [InputError("the two folders are the same; --pairs takes one", pipelined)]
        unread = list[OSError]()
        first, second = (
            sorted(files_in(folder, unread, other))
            for folder, other in ((originals, pipelined), (pipelined, originals))
        )
        old = {_key(name, originals): name for name in first}
        found = ancestors(old, [_key(name, pipelined) for name in second])
        pairs = [(old[found[key]], name) for name in second if (key := _key(name, pipelined)) in found]
        lone = dict.fromkeys(first, f"it has no partner in {pipelined}")
        lone |= dict.fromkeys(second, f"it has no one original in {originals}")
        settled = self._settled(pairs, lone, "; pair it in the settings, or `exclude` it there")
        return [*settled, *map(_unreadable, unread)] or [InputError("the folders hold no pairs", pipelined)]

    def _settled(self, pairs: list[tuple[str, str]], lone: dict[str, str], advice: str) -> Found:
        """`lone` has what to say of each file if it is in no pair."""
        from validator.batch.includes import differ_in_code, included_parts

        paired = {name for pair in pairs for name in pair}
        parts = included_parts(list(filter(self.keeps, lone)))
        found: Found = [
            (_near(original), _near(pipelined))
            for original, pipelined in pairs
            if self.keeps(original, pipelined)
            and (pipelined not in parts or differ_in_code(original, pipelined))
        ]
        return found + [
            InputError(cause + advice, _near(name))
            for name, cause in lone.items()
            if name not in paired and name not in parts and self.keeps(name)
        ]


def find_pairs(
    paths: Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
    absence: str = "is missing",
    pairing: Pairing | None = None,
) -> Found:
    """Each pair once, in the order of the paths. A file without its partner is an error in its place."""
    pairing, found = pairing or Pairing(), dict[object, tuple[str, str] | InputError]()
    patterned = pairing.pairs(absence)
    claimed = {os.path.abspath(name) for pair in patterned for name in files_of(pair)}
    for given in [paths] if isinstance(paths, (str, os.PathLike)) else paths:
        path, unread = os.fspath(given), list[OSError]()
        own = [pair for pair in patterned if any(lies_in(name, path) for name in files_of(pair))]
        if os.path.isdir(path):
            files = sorted(name for name in files_in(path, unread) if pair_names(name))
            own += map(_unreadable, unread)
        else:
            files = [] if own else [path]
        if not (files or own):
            own.append(InputError(f"this folder holds no pairs ({WAYS_TO_PAIR})", path))
        files = [name for name in files if os.path.abspath(name) not in claimed]
        named = [_pair_of(name, absence) for name in files]
        for pair in (*own, *[each for each in named if pairing.keeps(*files_of(each))]):
            line = pair.line if isinstance(pair, InputError) else 0
            found.setdefault((*map(os.path.abspath, files_of(pair)), line), pair)
    return list(found.values())


def files_of(pair: tuple[str, str] | InputError) -> tuple[str, ...]:
    return (pair.file,) if isinstance(pair, InputError) else pair


def lies_in(file: str, place: str) -> bool:
    """Whether it is that file or is in that folder, by its name or through links."""
    return any(
        os.path.join(whole(file), "").startswith(os.path.join(whole(place), ""))
        for whole in (os.path.abspath, os.path.realpath)
    )


def files_in(folder: str, unread: list[OSError], but: str = "") -> Iterator[str]:
    """Those in any of the formats, at every depth, hidden ones aside. Links are followed, but no circle."""
    if not os.path.isdir(folder):
        return
    above = {folder: {os.path.realpath(each) for each in (folder, but) if each}}
    for parent, folders, names in os.walk(folder, onerror=unread.append, followlinks=True):
        seen, real = above.pop(parent), {n: os.path.realpath(os.path.join(parent, n)) for n in folders}
        folders[:] = [name for name in folders if not name.startswith(".") and real[name] not in seen]
        above |= {os.path.join(parent, name): seen | {real[name]} for name in folders}
        yield from (os.path.join(parent, name) for name in names if has_format(name) and name[0] != ".")


def has_format(file: str) -> bool:
    return os.path.splitext(file)[1].lower() in FORMATS


def pair_names(file: str) -> tuple[str, str] | None:
    """The original and the pipelined file of the pair that a name belongs to."""
    parts = _NAME.fullmatch(file)
    if not parts:
        return None
    stem, role, extension = parts.groups()
    cased = str.upper if role.isupper() else str.title if role.istitle() else str.lower
    first, second = _ROLES[role.lower()]
    return stem + cased(first) + extension, stem + cased(second) + extension


def _pair_of(file: str, absence: str) -> tuple[str, str] | InputError:
    if not os.path.exists(file):
        return InputError(f"there is no such file: it {absence}", file)
    pair = pair_names(file)
    if pair is None:
        rule = "the name must be X.orig.EXT, X.piped.EXT, X.before.EXT or X.after.EXT"
        return InputError(f"{rule}, for .rtl, .mir, .mlir or .s, or be paired in the settings", file)
    missing = [name for name in pair if name != file and not os.path.exists(name)]
    return InputError(f"its partner {missing[0]} {absence}", file) if missing else pair


def _key(file: str, folder: str) -> str:
    """Its format and its path in the folder, with any suffix at the end."""
    stem, extension = os.path.splitext(os.path.relpath(file, folder))
    return f"{extension[1:].lower()}/{stem}"


def _near(file: str) -> str:
    """From the working folder, if it is in there."""
    name = os.path.relpath(file)
    return file if name.startswith("..") and os.path.isabs(file) else name


def _unreadable(error: OSError) -> InputError:
    return InputError(f"cannot read it: {str(error.strerror).lower()}", error.filename)
