"""Splices that replace one value and keep its quoting and the comment beside it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from envbot.yamlfile import emit
from envbot.yamlfile.nodes import Node, Splice, YamlText

BLANK_LINES = r"(?: *\r?\n)*"


def replace_value(page: YamlText, parent: Node, key: str, value: Any) -> Iterator[Splice]:
    key_node, old = parent.pairs[key]
    colon = page.match(r"\s*:", key_node.end)
    # The mark of an empty value may lie past a comment, or on the next line.
    empty = old.start == old.end
    start = key_node.end + len(colon) if empty else old.start
    end = start if empty else old.end
    gap = (" " if colon else ": ") if empty else ""

    if parent.style == "flow":
        yield Splice(start, end, gap + emit.inline(value, flow=True, style=old.style))
    elif isinstance(value, Mapping | list) and value:
        yield Splice(key_node.end + len(colon), end)
        yield insert_lines(page, end, parent.column, value, parent.column + page.step)
    elif old.is_block_scalar:
        yield from _replace_block(page, parent, old, value)
    elif _becomes_literal(page, key, old, value) and (column := _column(page, parent, value, end)):
        yield Splice(start, end, f"{gap}|{emit.literal_indicators(value, column - parent.column)}")
        body = page.next_line(end)
        lines = [emit.indented(line, column) for line in emit.literal_lines(value)]
        yield _lines_splice(page, body, lines)
    else:
        yield Splice(start, end, gap + emit.inline(value, style=old.style))


def insert_lines(page: YamlText, after: int, outer: int, value: Any, column: int) -> Splice:
    """New lines below `after`, and below the comments that are indented deeper than `outer`."""
    index = page.next_line(after)
    index += len(page.match(rf"(?:{BLANK_LINES} {{{outer + 1},}}(?:#.*|\r?)\n)*", index))
    return _lines_splice(page, index, emit.block(value, column, page.step, page.literal_keys))


def _lines_splice(page: YamlText, index: int, lines: list[str]) -> Splice:
    # A block that ends in blank lines (`|+`) would take the file's next blank lines for its own.
    taken = "" if lines[-1] else page.match(BLANK_LINES, index)
    return Splice(index, index + len(taken), page.joined(lines))


def _becomes_literal(page: YamlText, key: str, old: Node, value: Any) -> bool:
    if not emit.wants_literal(key, value, page.literal_keys):
        return False
    if old.start == old.end or not old.value:
        return True
    # Several lines between quotes were the author's choice.
    return "\n" in value and not (old.style == '"' and "\n" in old.value.rstrip("\n"))


def _column(page: YamlText, parent: Node, value: str, end: int, preferred: int = 0) -> int | None:
    """Deep enough that the comment or the stray spaces below do not become part of the block."""
    below = page.match(BLANK_LINES + " *#?", page.next_line(end))
    column = max(preferred or parent.column + page.step, *map(len, re.split(r"\r?\n", below)))
    indicator = emit.literal_indicators(value, column - parent.column).rstrip("+-")
    return column if len(indicator) <= 1 else None  # YAML allows it one digit


def _replace_block(page: YamlText, parent: Node, old: Node, value: Any) -> Iterator[Splice]:
    header = page.match(r"[|>][-+\d]*", old.start)
    body = page.next_line(old.start + 1)
    column = emit.fits_literal(value) and _column(page, parent, value, old.end, old.column)
    if not column:
        yield Splice(old.start, old.start + len(header), emit.inline(value))
        yield Splice(body, old.end)
        return

    lines = emit.literal_lines(value)
    indicators = emit.literal_indicators(value, column - parent.column)
    same_shape = emit.fits_literal(old.value) and indicators == emit.literal_indicators(
        old.value, old.column - parent.column
    )
    style = old.style if len(lines) == 1 else "|"
    keeps_header = same_shape and style == old.style
    yield Splice(old.start, old.start + len(header), header if keeps_header else style + indicators)

    # Untouched lines keep their bytes: their own line ends, and the spaces on blank ones.
    written = [emit.indented(line, column) + page.newline for line in lines]
    if column == old.column:
        before = page.text[body : old.end].splitlines(keepends=True)
        for order in (range(len(lines)), range(-1, -len(lines) - 1, -1)):
            for index in order[: len(before)]:
                if before[index].rstrip("\r\n")[column:] != lines[index]:
                    break
                written[index] = before[index]
    taken = "" if lines[-1] else page.match(BLANK_LINES, old.end)
    yield Splice(body, old.end + len(taken), "".join(written))
