"""The line of each value. Finding them reads the file again, so it waits until one is asked for."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import yaml
from yaml.reader import Reader

from envbot.core.quoting import Keys
from envbot.yamlfile.read import events, is_merge


class _Spot(NamedTuple):
    line: int  # of the key, or of the list item
    inside: "dict[str | int, _Spot] | None" = None
    text: tuple[str, int, int] | None = None  # a scalar's style, first line and last line


class Positions:
    """Only for bytes that `read` has accepted. Lines count from 1."""

    def __init__(self, raw: bytes) -> None:
        self._raw = raw

    def line(self, keys: Keys) -> int:
        """Where `keys` lead, or the nearest thing around it that is written down."""
        return self._find(keys).line

    def line_within(self, keys: Keys, text: str, offset: int) -> int:
        """Where the character at `offset` of the scalar `text` stands."""
        spot = self._find(keys)
        if spot.text is None:
            return spot.line
        style, first, last = spot.text
        if style == "|":
            return min(first + 1 + text.count("\n", 0, offset), last)
        if first == last:
            return first
        # Folding changes only white space, so count everything else. Quotes have escapes too.
        ahead = _ink(text[:offset])
        start = first + 1 if style == ">" else first
        for number, source in enumerate(self._lines[start - 1 : last], start):
            if number == first:
                source = source.partition(f"{keys[-1]}:")[2] or source
            ahead -= _ink(_unescaped(source, style)) - (number == first and style in ("'", '"'))
            if ahead < 0:
                return number
        return first

    def _find(self, keys: Keys) -> _Spot:
        spot = self._top
        for key in keys:
            if not spot.inside or key not in spot.inside:
                return _Spot(spot.line)
            spot = spot.inside[key]
        return spot

    @cached_property
    def _top(self) -> _Spot:
        stream = events(self._raw)
        first = next(event for event in stream if isinstance(event, yaml.NodeEvent))
        return _spot(first, _line(first), stream, {}, {})

    @cached_property
    def _lines(self) -> list[str]:
        return str(Reader(self._raw).buffer).splitlines()


def _spot(
    event: Any, line: int, stream: Iterator[Any], anchors: dict[str, _Spot], texts: dict[str, str]
) -> _Spot:
    kind = type(event)
    if kind is yaml.AliasEvent:
        return anchors[event.anchor]._replace(line=line)
    if kind is yaml.ScalarEvent:
        last = event.end_mark.line + bool(event.end_mark.column)
        simple = _line(event) == last == line and not event.anchor
        spot = _Spot(line, None, None if simple else (event.style, _line(event), last))
        if event.anchor:
            texts[event.anchor] = event.value
    else:
        inside: dict[str | int, _Spot] = {}
        while not isinstance(child := next(stream), yaml.CollectionEndEvent):
            at = _line(child)
            found = _spot(child, at, stream, anchors, texts)
            if kind is yaml.SequenceStartEvent:
                inside[len(inside)] = found
                continue
            found = _spot(next(stream), at, stream, anchors, texts)
            if is_merge(child):
                inside = _merged(found) | inside
            else:
                inside[texts[child.anchor] if child.anchor else child.value] = found
        spot = _Spot(line, inside or None)
    if event.anchor:
        anchors[event.anchor] = spot
    return spot


def _merged(spot: _Spot) -> dict[str | int, _Spot]:
    inside = spot.inside or {}
    sources = reversed(inside.values()) if 0 in inside else [spot]
    return {key: found for source in sources for key, found in (source.inside or {}).items()}


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _ink(text: str) -> int:
    return len("".join(text.split()))


def _unescaped(source: str, style: str) -> str:
    """One line of a quoted scalar without its escapes, as far as the count of characters goes."""
    if style == "'":
        return source.replace("''", "'")
    if style == '"':
        source = source.replace("\\\\", "/")
        for escape in ("\\n", "\\r", "\\t", "\\"):
            source = source.replace(escape, "")
    return source
