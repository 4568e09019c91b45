"""This module writes values as YAML text.

PyYAML's emitter gives up on a literal block at the first tab, trailing blank or emoji, and leaves
`1e3` unquoted, which a YAML 1.2 reader takes for a number.
"""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

# What YAML cannot hold as it is, or takes for the end of a line.
_UNWRITABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_KEYWORDS = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))


def inline(value: Any, *, flow: bool = False, style: str = "") -> str:
    """Return a value on one line.

    `style` is the quote to prefer, and `flow` says that brackets surround the value.
    """
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Mapping):
        pairs = [flow_pair(key, item) for key, item in value.items()]
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        items = [inline(item, flow=True) for item in value]
        return "[" + ", ".join(items) + "]"
    text: str = value
    if style == "'" and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    if style != '"' and _is_plain(text, flow):
        return text
    return '"' + "".join(map(_escaped, text)) + '"'


def flow_pair(key: str, value: Any) -> str:
    """Return a key and its value as they stand between braces."""
    return f"{inline(key, flow=True)}: {inline(value, flow=True)}"


def as_json(value: Any) -> str:
    """Return a value on one line, in the JSON that every YAML reader takes too."""
    text = json.dumps(value, ensure_ascii=False)
    return _UNWRITABLE.sub(lambda found: _escaped(found[0]), text)


def block(
    value: Mapping[str, Any] | list[Any], column: int, step: int, literal_keys: Collection[str]
) -> list[str]:
    """Return the lines of a mapping or a list at `column`, without their ends.

    Each level is indented by `step`. Text under one of the `literal_keys` is written after `|`.
    """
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
            lines += literal_body(item, column + step)
        else:
            lines.append(f"{head} {inline(item)}")
    return lines


def wants_literal(key: str, value: Any, literal_keys: Collection[str]) -> bool:
    """Return whether a value reads best as a literal block, and can be one."""
    return fits_literal(value) and (key in literal_keys or "\n" in value)


def fits_literal(value: Any) -> bool:
    """Return whether a literal block can hold this value exactly."""
    return isinstance(value, str) and bool(value.strip(" \t\n")) and not _UNWRITABLE.search(value)


def literal_indicators(text: str, step: int) -> str:
    """Return what follows `|`: the indentation if a reader cannot tell it, and how `text` ends."""
    starts_indented = text.lstrip("\n")[0] in " \t"
    indentation = str(step) if starts_indented else ""
    if text.endswith("\n\n"):
        return indentation + "+"
    if text.endswith("\n"):
        return indentation
    return indentation + "-"


def literal_lines(text: str) -> list[str]:
    """Return the lines of a literal block, not yet indented."""
    return text.removesuffix("\n").split("\n")


def literal_body(text: str, column: int) -> list[str]:
    """Return the lines of a literal block at `column`. An empty line gets no spaces."""
    lines = []
    for line in literal_lines(text):
        if line:
            line = " " * column + line
        lines.append(line)
    return lines


def _is_plain(text: str, flow: bool) -> bool:
    """Return whether every YAML reader takes this for text when it has no quotes."""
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
    """Return a character as it is written between double quotes."""
    if character in _ESCAPES:
        return _ESCAPES[character]
    if _UNWRITABLE.match(character):
        return f"\\u{ord(character):04X}"
    return character
