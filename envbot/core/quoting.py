"""How messages show text that came from a file."""

from collections.abc import Iterable

Keys = tuple[str | int, ...]  # the way from the top of a file to a value
_LONGEST = 80


def quoted(text: str) -> str:
    """Short, on one line, and unable to close its own backticks."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:_LONGEST])
    return "`" + (shown.replace("`", "'") or '""') + ("…" if len(text) > _LONGEST else "") + "`"


def dotted(keys: Keys) -> str:
    return quoted("".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in keys)[1:])


def join_quoted(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))
