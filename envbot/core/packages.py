"""This module knows how a package is written in a declaration, whatever its manager.

Each manager's list holds what one would type after its install command. An item that cannot be
read as a name and a version, such as an address, is a package of its own and is never a pin.
"""

import re
from dataclasses import dataclass

# `[pandas>=2,<3]` is two items to YAML, and `jq curl` is one.
_NOT_ONE_PACKAGE = re.compile(r"[<>=!~]|[\w.+-]+ +[A-Za-z]")

_THREE_NUMBERS = r"\d+\.\d+\.\d+(?:-[0-9A-Za-z.-]+)?(?:\+[0-9A-Za-z.-]+)?"
_PEP_440 = r"(?:\d+!)?\d[0-9A-Za-z._+-]*"
_NOT_AN_ARCHIVE = r"(?!.*\.(?i:tgz|tar|tar\.gz)$)"


@dataclass(frozen=True)
class _Syntax:
    item: str  # matches a whole item; its groups are the name and what follows it
    pin: str  # matches what follows the name if only one version can satisfy it
    separator: str


_SYNTAX = {
    # The architecture is part of the name: `libc6:i386` is installed beside `libc6`.
    "apt": _Syntax(r"([\w.+-]+(?::[a-z][a-z0-9-]*)?)([=/].*)?", r"=(\d[0-9A-Za-z.+:~-]*)", "="),
    # Unlike Cargo.toml, `cargo install` takes three numbers without an operator as exact.
    "cargo": _Syntax(r"([\w-]+)(@.*)?", rf"@(?:= *)?({_THREE_NUMBERS})", "@"),
    "gem": _Syntax(r"([\w.-]+)(:(?!//).*)?", r": *(?:= *)?(\d+(?:[.-][0-9A-Za-z]+)*)", ":"),
    "go": _Syntax(r"([\w.~+/-]+)(@[^:]*)?", rf"@(v{_THREE_NUMBERS}|[0-9a-f]{{40}})", "@"),
    "npm": _Syntax(
        r"((?:@[\w.~-]+/)?[\w.~-]+)(@.*)?", rf"@{_NOT_AN_ARCHIVE}(?:= *)?v?({_THREE_NUMBERS})", "@"
    ),
    "pip": _Syntax(
        r"([A-Za-z0-9][\w.-]*) *(?:\[[\w., -]*\] *)?([=<>~!(;@].*)?",
        rf"(?:\( *)?===? *v?({_PEP_440}) *(?:\) *)?(?:;.*)?",
        "==",
    ),
}


def split(manager: str, item: str) -> tuple[str, str] | None:
    """Return the name as it is spelled and what follows it, or None if the item has no name."""
    syntax = _SYNTAX.get(manager)
    match = syntax and re.fullmatch(syntax.item, item.strip(), re.ASCII)
    if not match:
        return None
    name, rest = match[1], match[2] or ""
    if re.match(r"@[\w-]+\.[\w.-]+:", rest, re.ASCII):  # `git@host.example:team/tool`
        return None
    return name, rest


def package_name(manager: str, item: str) -> str:
    """Return what two items have in common when they name one package, such as `scikit-learn`."""
    parts = split(manager, item)
    if parts is None:
        return item.strip()
    name = parts[0]
    if manager in ("pip", "cargo"):  # their registries tell neither case nor `-` and `_` apart
        return re.sub(r"[-_.]+", "-", name).lower()
    return name


def exact_version(manager: str, item: str) -> str | None:
    """Return the one version that an item installs, or None if that may change or is unclear."""
    parts = split(manager, item)
    match = parts and re.fullmatch(_SYNTAX[manager].pin, parts[1], re.ASCII)
    return match[1] if match else None


def written(manager: str, name: str, version: str) -> str:
    """Return a pin as the manager's list spells it, such as `rails:7.1.0`."""
    if manager == "go" and re.fullmatch(_THREE_NUMBERS, version):
        version = f"v{version}"
    return f"{name}{_SYNTAX[manager].separator}{version}"


def stem(package: str) -> str:
    """Return a package without its version, such as `pandas` for `pandas>=2`."""
    return re.split(r"(?<=.)[=<>~!@:]", package, maxsplit=1)[0]


def looks_like_one_package(item: str) -> bool:
    """Return False for a list item that is a version range alone, or several packages."""
    return not _NOT_ONE_PACKAGE.match(item)
