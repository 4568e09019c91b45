"""Which files the paths of a run stand for. A path is a file, a folder or a glob."""

import posixpath
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile

from envbot.source.tree import SKIPPED


def covers(paths: Iterable[str], file: str) -> bool:
    """Whether a run over `paths` would look at `file`, if it existed."""
    return any(_covers(posixpath.normpath(path), file) for path in paths)


def folders(paths: Iterable[str]) -> list[str]:
    """What stands before each path's first wildcard. A path without one is given back whole."""
    return list(dict.fromkeys("/".join(_fixed(posixpath.normpath(p))) or "." for p in paths))


def _covers(path: str, file: str) -> bool:
    if path == file:
        return True
    parts = file.split("/")
    skipped = not SKIPPED.isdisjoint(parts[len(_fixed(path)) : -1])
    if skipped or not file.lower().endswith((".yaml", ".yml")):
        return False
    return path == "." or file.startswith(path + "/") or _matches(path.split("/"), parts)


def _fixed(path: str) -> list[str]:
    parts = [] if path == "." else path.split("/")
    return list(takewhile(lambda part: set(part).isdisjoint("*?["), parts))


def _matches(pattern: Sequence[str], parts: Sequence[str]) -> bool:
    """A pattern that matches a folder covers what is in it, as it would after a shell."""
    reached = {0}
    for step in pattern:
        if step == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(parts) and fnmatchcase(parts[i], step)}
        if not reached:
            return False
    return True
