"""This module finds the URLs that commands use, and the downloads that a shell runs unread."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from envbot.shell.model import Command
from envbot.shell.options import names, sort_arguments

_DOWNLOADERS = ("curl", "wget")
FETCHERS = (*_DOWNLOADERS, "git")

_ONLY_HANDLE_TEXT = names("""
    echo printf logger : true test [ grep egrep fgrep rg sed awk jq yq cut tr expr basename dirname
""")
# A word that is a URL, also after `--option=`, `name @ ` or `git+`. One inside a sentence is not.
_LINK = re.compile(
    r"(?:--[\w-]+=|[\w.-]+ ?@ ?)?(?:\w+\+)?(?:https?|ftp|git|ssh)://(?:[^\s/@]*@)?"
    r"(?P<host>\w[\w.-]*)(?::[^\s/@]*)?(?P<path>[/?#]\S*)?",
    re.ASCII,
)


class Link(NamedTuple):
    """A link is a URL whose host is known before the script runs."""

    host: str  # in lower case
    path: str


def find_links(command: Command) -> Iterator[Link]:
    """Yield the URLs that a command hands to a program, as an argument or in a variable."""
    if command.name in _ONLY_HANDLE_TEXT or command.calls_function or _is_git_config(command):
        return
    words = list(command.arguments)
    if command.program or command.exports:
        words += command.variables.values()
    for word in words:
        if link := _LINK.fullmatch(word):
            yield Link(link["host"].lower().rstrip("."), link["path"] or "")


def find_rewritten_hosts(commands: Iterable[Command]) -> Iterator[str]:
    """Yield each host that git is told to replace by another, with `insteadOf`."""
    for command in filter(_is_git_config, commands):
        for key, value in pairwise(command.arguments):
            if key.lower().endswith("insteadof") and (link := _LINK.fullmatch(value)):
                yield link["host"].lower()


def _is_git_config(command: Command) -> bool:
    if command.name != "git":
        return False
    given = sort_arguments(command.arguments, ["-C", "-c"], options_first=True)
    return given.operands[:1] == ["config"]


def find_piped_downloads(commands: Iterable[Command]) -> Iterator[Command]:
    """Yield each download whose output a shell runs."""
    for command in commands:
        for source in command.runs_output_of:
            if source.name in _DOWNLOADERS:
                yield source
