"""Values as YAML text.

PyYAML's emitter gives up on a literal block at the first tab, trailing blank or emoji, and leaves
`1e3` unquoted, which a YAML 1.2 reader takes for a number.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

# What YAML cannot hold as it is, or takes for the end of a line.
_UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_KEYWORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))


def inline(value: Any, *, flow: bool = False, style: str = "") -> str:
    """One line. `style` is the quote to prefer; `flow` says that brackets surround it."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Mapping):
        return "{" + ", ".join(flow_pair(key, item) for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(inline(item, flow=True) for item in value) + "]"
    text: str = value
    if style == "'" and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    if style != '"' and _is_plain(text, flow):
        return text
    return '"' + "".join(map(_escaped, text)) + '"'


def flow_pair(key: str, value: Any) -> str:
    return f"{inline(key, flow=True)}: {inline(value, flow=True)}"


def block(
    value: Mapping[str, Any] | list[Any], column: int, step: int, literal_keys: Collection[str]
) -> list[str]:
    """The lines of a mapping or a list, without their ends."""
    margin = " " * column
    if isinstance(value, list):
        return [f"{margin}- {inline(item)}" for item in value]
    lines = []
    for key, item in value.items():
        head = f"{margin}{inline(key)}:"
        if isinstance(item, Mapping | list) and item:
            lines += [head, *block(item, column + step, step, literal_keys)]
        elif wants_literal(key, item, literal_keys):
            lines.append(f"{head} |{literal_indicators(item, step)}")
            lines += [indented(line, column + step) for line in literal_lines(item)]
        else:
            lines.append(f"{head} {inline(item)}")
    return lines


def wants_literal(key: str, value: Any, literal_keys: Collection[str]) -> bool:
    return fits_literal(value) and (key in literal_keys or "\n" in value)


def fits_literal(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip(" \t\n")) and not _UNWRITABLE.search(value)


def literal_indicators(text: str, step: int) -> str:
    """What follows `|`: the indentation where a reader cannot tell it, and how the text ends."""
    indentation = str(step) if text.lstrip("\n")[0] in " \t" else ""
    return indentation + ("+" if text.endswith("\n\n") else "" if text.endswith("\n") else "-")


def literal_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def indented(line: str, column: int) -> str:
    return " " * column + line if line else ""


def _is_plain(text: str, flow: bool) -> bool:
    # Every number, date and special key of YAML 1.1 and 1.2 starts with something else.
    starts_as_word = text[:1].isalpha() or text.startswith(("/", "${"))
    syntax = r"[][{},:?]| #| $" if flow else r": | #|[: ]$"
    return (
        starts_as_word
        and text.isprintable()
        and text.lower() not in _KEYWORDS
        and not re.search(syntax, text)
    )


def _escaped(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    return f"\\u{ord(character):04X}" if _UNWRITABLE.match(character) else character
