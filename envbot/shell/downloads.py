"""This module finds what commands download, and the downloads that a shell runs unread."""

from collections.abc import Iterable, Iterator

from envbot.shell.model import Command

_DOWNLOADERS = ("curl", "wget")


def find_piped_downloads(commands: Iterable[Command]) -> Iterator[Command]:
    """Yield each download whose output a shell runs."""
    for command in commands:
        for source in command.runs_output_of:
            if source.name in _DOWNLOADERS:
                yield source
