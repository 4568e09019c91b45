"""Splices that add and remove members between brackets, on one line or on many."""

from collections.abc import Collection, Iterator, Sequence

from envbot.yamlfile.nodes import Node, Splice, YamlText

Span = tuple[int, int]


def change_flow(
    page: YamlText, node: Node, spans: Sequence[Span], removed: Collection[Span], added: list[str]
) -> Iterator[Splice]:
    if not spans:
        yield Splice(node.start + 1, node.start + 1, ", ".join(added))
        return
    last = spans[-1]
    kept = [span for span in spans if span not in removed]
    trailing_comma = _comma(page, last)
    last_lines = _own_lines(page, last)
    if last_lines and trailing_comma and trailing_comma.start >= last_lines[1]:
        last_lines = None  # new lines would come between it and its comma

    for span in spans:
        if span not in removed:
            continue
        if span == last and added and not last_lines:
            yield Splice(*span, ", ".join(added))
            return
        yield from _remove(page, span)

    if added and last_lines:
        if last not in removed and not trailing_comma:
            yield Splice(last[1], last[1], ",")
        margin = page.text[last_lines[0] : last[0]]
        lines = [f"{margin}{text}," for text in added]
        lines[-1] = lines[-1] if trailing_comma else lines[-1][:-1]
        yield Splice(last_lines[1], last_lines[1], page.joined(lines))
    elif added:
        yield Splice(last[1], last[1], "".join(f", {text}" for text in added))
    elif kept and last in removed and not trailing_comma and (comma := _comma(page, kept[-1])):
        yield comma


def _remove(page: YamlText, span: Span) -> Iterator[Splice]:
    lines = _own_lines(page, span)
    start, end = lines or span
    yield Splice(start, end)
    comma = _comma(page, span)
    if comma and comma.start >= end:
        yield comma


def _comma(page: YamlText, span: Span) -> Splice | None:
    """Removes the comma after a member, and the spaces between that and the next member."""
    index = span[1] + len(page.match(r"(?:\s|#.*)*", span[1]))
    comma = page.match(r",(?:[ \t]+(?=[^\s#]))?", index)
    return Splice(index, index + len(comma)) if comma else None


def _own_lines(page: YamlText, span: Span) -> Span | None:
    """Its whole lines, if nothing but its comma and its comment shares them."""
    start, end = span
    rest = page.match(r"[ \t]*,?[ \t]*(?:#.*|\r?)\n", end)
    if not rest or page.text[(first := page.line_start(start)) : start].strip():
        return None
    return first, end + len(rest)
