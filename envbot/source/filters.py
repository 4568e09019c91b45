"""This module matches a file against a workflow's `paths` filter, whose patterns are no globs."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

_STARS = ("**/", "**", "*")
_TOKEN = re.compile(r"(\*\*/|\*\*|\*|\[[^\]]+\]|\\?.)([?+]?)")


def passes(patterns: Sequence[str], file: str) -> bool:
    """Say whether a change to a file passes a `paths` filter, in which the last match counts."""
    passed = False
    for pattern in patterns:
        if _matches(pattern.removeprefix("!"), file):
            passed = not pattern.startswith("!")
    return passed


def _matches(pattern: str, file: str) -> bool:
    """Match as GitHub does, where `**` need not stand alone and `?` makes a character optional."""
    reached = {0}  # how much of the file's name the pattern so far can have used up
    for token, repeat in _TOKEN.findall(pattern):
        reached = {end for start in reached for end in _ends(token, repeat, file, start)}
    return len(file) in reached


def _ends(token: str, repeat: str, file: str, start: int) -> Iterator[int]:
    """Give each place at which one part of a pattern can end, if it starts at `start`."""
    if token in _STARS or repeat == "?":
        yield start
    for end in range(start + 1, len(file) + 1):
        character = file[end - 1]
        if token == "**/":
            if character == "/":
                yield end
            continue
        if not _fits(token, character):
            return
        yield end
        if token not in _STARS and repeat != "+":
            return


def _fits(token: str, character: str) -> bool:
    if token in _STARS:
        return token == "**" or character != "/"
    if token.startswith("["):
        return fnmatchcase(character, token)
    return character == token[-1]
