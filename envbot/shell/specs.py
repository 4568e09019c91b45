"""This module reads a package's name and version from an installer's argument.

These patterns are all that stands between a private transcript and a pull request. Each must match
the whole argument, and whatever does not is dropped: a path, an address, a glob or a variable.
"""

import re
from typing import NamedTuple

from envbot.core.secrets import find_certain_secrets

_LONGEST_ARGUMENT = 200
_LONGEST_NAME = 100
_LONGEST_VERSION = 50

_SEMVER = r"\d+\.\d+\.\d+(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?"
_RANGE = r"[\w.*^~<>=|, +-]+"
_FILE = re.compile(r".*\.(?:whl|zip|tar|t?gz|bz2|xz|egg|deb|gem|txt|toml|lock|log|py)")


class _Syntax(NamedTuple):
    argument: str  # with the groups `name` and `version`
    exact_version: str


_SYNTAX = {
    "apt": _Syntax(
        r"(?P<name>[a-z0-9][a-z0-9+.-]*[a-z0-9+](?::(?:amd64|arm64|armhf|i386))?)"
        r"(?:=(?P<version>[\w.+:~*-]+)|/[a-z-]+-(?:backports|updates|security))?",
        r"\d[0-9A-Za-z.+:~-]*",
    ),
    "pip": _Syntax(
        r"(?P<name>[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?) ?(?:\[[\w., -]*\])? ?"
        r"(?:== ?(?P<version>[\w.!+*]+)|(?:[<>]|[<>~!=]=)[\w.!+*<>~=, ]+)?",
        r"\d+(?:\.\d+)*(?:(?:a|b|rc)\d+)?(?:\.post\d+)?(?:\.dev\d+)?",
    ),
    "npm": _Syntax(
        rf"(?P<name>(?:@[a-z0-9][a-z0-9._-]*/)?[a-z0-9][a-z0-9._-]*)(?:@[=v]?(?P<version>{_RANGE}))?",
        _SEMVER,
    ),
    "cargo": _Syntax(rf"(?P<name>[A-Za-z][\w-]*)(?:@=?(?P<version>{_RANGE}))?", _SEMVER),
    "gem": _Syntax(
        rf"(?P<name>[A-Za-z0-9][\w.-]*)(?::=? ?(?P<version>{_RANGE}))?",
        r"\d+(?:\.[0-9A-Za-z]+)*",
    ),
    # Without a version, `go install` builds a package of the project's own module.
    "go": _Syntax(
        r"(?P<name>[a-z0-9][a-z0-9-]*(?:\.[a-z0-9-]+)+(?:/\w(?:[\w.-]*\w)?)*)@(?P<version>[\w.+-]+)",
        f"v{_SEMVER}",
    ),
}


def read_spec(manager: str, argument: str) -> tuple[str, str | None] | None:
    """Return the package that an argument names and its exact version, or None if it names none."""
    if len(argument) > _LONGEST_ARGUMENT:
        return None
    syntax = _SYNTAX[manager]
    match = re.fullmatch(syntax.argument, argument, re.ASCII)
    if not match or find_certain_secrets(argument):
        return None
    name, version = match["name"], match["version"] or ""
    if len(name) > _LONGEST_NAME or _FILE.fullmatch(name) or not re.search("[A-Za-z]", name):
        return None
    if manager == "pip":
        name = re.sub(r"[-_.]+", "-", name).lower()
    if len(version) <= _LONGEST_VERSION and re.fullmatch(syntax.exact_version, version, re.ASCII):
        return name, version
    return name, None
