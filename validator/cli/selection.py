"""Finds the pairs and the settings that `validate`'s arguments stand for."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from contextlib import ExitStack, chdir, suppress
from typing import NamedTuple

from validator.batch.pairs import Found, files_of, find_pairs, has_format
from validator.cli.settings import ProjectSettings, find_settings, parse_settings, read_settings
from validator.frontends.formats import format_of
from validator.ir import InputError, Source

_PARTICULAR = {
    "function": ("--function", ("mir", "mlir", "asm"), "it is for files that hold functions"),
    "arch": ("--arch", ("mir", "asm"), "it is for MIR and assembly"),
    "reproducer": ("--reproducer", ("mir",), "it is for MIR"),
    "include": ("-I", ("asm",), "it is for assembly"),
    "define": ("-D", ("asm",), "it is for assembly"),
}
"""The options that only some formats have."""


class Selection(NamedTuple):
    settings: ProjectSettings
    pairs: Found
    batch: bool
    folder: str | None = None
    """Where the pairs are read, if not in the working folder."""
    locate: Callable[[str], str] = str
    """A path's name from there."""


def select(args: argparse.Namespace) -> Selection:
    paths, settings = args.paths, _settings(args.settings, not args.no_settings)
    folders = any(map(os.path.isdir, paths)) and not any(map(os.path.isfile, paths))
    batch = args.pairs or (folders and not args.show)
    pairs: Found = [(paths[0], paths[-1])]
    if batch:
        pairing = settings.pairing()
        pairs = find_pairs(paths, pairing=pairing) if args.pairs else pairing.of_folders(*paths)
    _check_options_apply(args, [pair[0] for pair in pairs if not isinstance(pair, InputError)], batch)
    return Selection(settings, pairs, batch)


def select_staged(args: argparse.Namespace, cleanup: ExitStack) -> Selection:
    """From git's index. A hook has the same options for every commit, so they need not apply to this one."""
    from tempfile import TemporaryDirectory

    from validator.batch.staged import Staged

    try:
        staged = Staged(cleanup.enter_context(TemporaryDirectory(prefix="validate-staged-")), args.settings)
        with chdir(staged.here):
            settings = _settings(args.settings and staged.locate(args.settings), not args.no_settings)
            everything = any(map(_may_differ, staged.settings_changes(args.paths, settings.file)))
            pairs = staged.pairs(args.paths, settings.pairing(), everything)
            if args.settings is None and not args.no_settings:
                left = set(map(staged.locate, args.paths)).difference(*map(files_of, pairs))
                pairs += _paired_elsewhere(sorted(left), settings, staged.settings_files())
    except OSError as error:
        raise InputError(f"--staged cannot copy git's index: {str(error.strerror).lower()}") from None
    args.html, args.certificate, args.reproducer = (
        each and os.path.abspath(each) for each in (args.html, args.certificate, args.reproducer)
    )
    return Selection(settings, pairs, True, staged.here, staged.locate)


def _paired_elsewhere(paths: list[str], settings: ProjectSettings, settings_files: list[str]) -> Found:
    """An error for each path that only settings which are not being read would pair."""
    names, found = list(filter(has_format, filter(settings.pairing().keeps, paths))), Found()
    for file in set(settings_files if names else ()) - {settings.file}:
        with suppress(InputError):  # another project's file need not be sound
            theirs = read_settings(file).pairing()
            found += [
                InputError(f"only {file} pairs it; check it with --settings {file}, or `exclude` it", name)
                for name in filter(theirs.keeps, names)
                if any(pattern.claims(name) for pattern in theirs.patterns)
            ]
    return found


def _check_options_apply(args: argparse.Namespace, files: list[str], batch: bool) -> None:
    """In a batch, an option needs only one pair that it applies to."""
    formats = {}
    for file in files:
        with suppress(InputError):  # reported when the file is read
            formats[format_of(Source(file))] = file
    for key, (option, takers, why) in _PARTICULAR.items():
        if getattr(args, key) is not None and formats and not formats.keys() & takers:
            where = "any of these pairs" if batch else files[0]
            raise InputError(f"{option} does not apply to {where}: {why}")


def _settings(path: str | None, wanted: bool) -> ProjectSettings:
    if path is not None:
        return read_settings(path)
    return find_settings() if wanted else ProjectSettings()


def _may_differ(versions: tuple[Source, Source]) -> bool:
    """Whether two versions of the settings may judge a pair otherwise.

    If the texts are the same, the change is in an earlier commit, as when a whole branch is checked.
    """
    with suppress(InputError):
        return versions[0] == versions[1] or not parse_settings(versions[0]).says_the_same(
            parse_settings(versions[1])
        )
    return True
