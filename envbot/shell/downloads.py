"""This module finds the URLs that commands use, and the downloads that a shell runs unread."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from envbot.shell.model import Command
from envbot.shell.options import names

_DOWNLOADERS = ("curl", "wget")
FETCHERS = (*_DOWNLOADERS, "git")

_ONLY_HANDLE_TEXT = names("echo printf logger : true test [ grep sed awk basename dirname")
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
    if command.name in _ONLY_HANDLE_TEXT or command.calls_function:
        return
    words = list(command.arguments)
    if command.program or command.exports:
        words += command.variables.values()
    for word in words:
        if link := _LINK.fullmatch(word):
            yield Link(link["host"].lower().rstrip("."), link["path"] or "")


def find_piped_downloads(commands: Iterable[Command]) -> Iterator[Command]:
    """Yield each download whose output a shell runs."""
    for command in commands:
        for source in command.runs_output_of:
            if source.name in _DOWNLOADERS:
                yield source
