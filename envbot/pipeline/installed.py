"""This module reduces a session's shell calls to what they installed.

The calls are private and untrusted. Only checked names and versions leave here.
"""

import re
from collections.abc import Iterable, Iterator

from envbot.core.suggestions import Installed
from envbot.providers.transcripts import ShellCall
from envbot.shell.installs import Install, Undraftable, read_call

# No provider gives an exit status, so these words in a call's output stand in for one.
_FAILURE = re.compile(
    r"^(?:E: |ERROR: (?!pip's dependency)|error: |npm (?:ERR!|error) |go: .*(?:invalid|not found))"
    r"|command not found|Permission denied|^curl: \(\d+\)|^Exit (?:code|status):? [1-9]",
    re.MULTILINE,
)
_SUCCESS = {
    "apt": r"^Setting up NAME[ :]",
    "cargo": r"Installed package `NAME ",
    "gem": r"^Successfully installed NAME-\d",
    "npm": r"^(?:added|changed) \d+ package",
    "pip": r"^Successfully installed (?:.* )?NAME-\d",
}
_ALREADY_THERE = {
    "apt": r"^NAME is already the newest version",
    "cargo": r"Ignored package `NAME ",
    "pip": r"^Requirement already satisfied: NAME(?![\w.-])(?!.*\(from )",
}


def installed_by(calls: Iterable[ShellCall]) -> Iterator[Installed]:
    """Give what one session installed, and did not find there already."""
    in_virtualenv = False
    for call in calls:
        found = read_call(call.command, in_virtualenv=in_virtualenv)
        in_virtualenv = found.in_virtualenv
        for install in found.installs:
            if _says(_SUCCESS, install, call) or (
                _went_well(install, call) and not _says(_ALREADY_THERE, install, call)
            ):
                yield Installed(install.manager, install.name, install.version)
        for other in found.undraftable:
            if _went_well(other, call):
                yield Installed(other.kind)


def installed_by_script(script: str) -> Iterator[Installed]:
    """Give the packages that a setup script installs, which are as good as declared."""
    for install in read_call(script).installs:
        yield Installed(install.manager, install.name, install.version)


def _went_well(install: Install | Undraftable, call: ShellCall) -> bool:
    """Say whether nothing tells of a failure, in a call that would have shown one."""
    silenced = install.failure_hidden and "/dev/null" in call.command
    return call.result == "succeeded" and not silenced and not _FAILURE.search(call.output_tail)


def _says(patterns: dict[str, str], install: Install, call: ShellCall) -> bool:
    if install.manager not in patterns:
        return False
    name = "[-_.]".join(map(re.escape, re.split(r"[-_.]", install.name)))
    pattern = patterns[install.manager].replace("NAME", name)
    return bool(re.search(pattern, call.output_tail, re.MULTILINE | re.IGNORECASE))
