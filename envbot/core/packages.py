"""This module knows how a package is written in a declaration, whatever its manager."""

import re

# `[pandas>=2,<3]` is two items to YAML, and `jq curl` is one.
_NOT_ONE_PACKAGE = re.compile(r"[<>=!~]|[\w.+-]+ +[A-Za-z]")


def stem(package: str) -> str:
    """Return a package without its version, such as `pandas` for `pandas>=2`."""
    return re.split(r"(?<=.)[=<>~!@:]", package, maxsplit=1)[0]


def looks_like_one_package(item: str) -> bool:
    """Return False for a list item that is a version range alone, or several packages."""
    return not _NOT_ONE_PACKAGE.match(item)
