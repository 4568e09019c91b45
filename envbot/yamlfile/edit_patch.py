"""The smallest splices that turn one file's data into other data."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from envbot.yamlfile import emit
from envbot.yamlfile.edit_flow import change_flow
from envbot.yamlfile.edit_value import insert_lines, replace_value
from envbot.yamlfile.nodes import Node, Splice, YamlText


class SharedValueError(Exception):
    """The edit would reach other places, through an anchor, an alias or a merge key."""


def patch(
    page: YamlText, node: Node, old: Mapping[str, Any], new: Mapping[str, Any], opening: int = 0
) -> Iterator[Splice]:
    """For a mapping. Keys in neither `old` nor `new` stay; `opening` is where its own key ends."""
    removed = [key for key in old if key not in new]
    for key in removed:
        if key not in node.pairs or node.merges(key):
            raise SharedValueError
        _refuse_shared(*node.pairs[key])

    # Each new key follows the one that it follows in `new`; under None, those that come first.
    added: dict[str | None, dict[str, Any]] = {}
    previous = "<<" if "<<" in node.pairs else None
    for key, value in new.items():
        if key not in old:
            added.setdefault(previous, {})[key] = value
        elif value != old[key]:
            yield from _patch_value(page, node, key, old[key], value)
        if key in node.pairs:
            previous = key

    if node.style == "flow" and (removed or added):
        spans = {key: (k.start, max(k.end, v.end)) for key, (k, v) in node.pairs.items()}
        texts = [emit.flow_pair(*pair) for group in added.values() for pair in group.items()]
        yield from change_flow(page, node, [*spans.values()], {spans[k] for k in removed}, texts)
        return
    following = dict(pairwise([None, *node.pairs]))
    for previous, group in added.items():
        # Past what goes, so that a new block scalar sees the lines that will follow it.
        while following.get(previous) in removed:
            previous = following[previous]
        after = opening if previous is None else node.pairs[previous][1].end
        if after:
            yield insert_lines(page, after, node.column, group, node.column)
        else:
            top = page.line_start(node.children[0].start)
            yield Splice(
                top, top, page.joined(emit.block(group, node.column, page.step, page.literal_keys))
            )
    for key in removed:
        key_node, value_node = node.pairs[key]
        yield Splice(page.line_start(key_node.start), page.next_line(value_node.end))
    if removed and not added and len(removed) == len(node.pairs):
        yield _emptied(page, opening, "{}")


def _patch_value(page: YamlText, parent: Node, key: str, old: Any, new: Any) -> Iterator[Splice]:
    if key not in parent.pairs or (node := parent.pairs[key][1]).shared:
        raise SharedValueError
    opening = parent.pairs[key][0].end
    if node.kind == "mapping" and (old or _suits_brackets(page, new)):
        yield from patch(page, node, old, new, opening)
    elif node.kind == "list":
        yield from _patch_list(page, node, old, new, opening)
    else:
        yield from replace_value(page, parent, key, new)


def _patch_list(
    page: YamlText, node: Node, old: list[str], new: list[str], opening: int
) -> Iterator[Splice]:
    flow = node.style == "flow"
    old_items, new_items = set(old), set(new)
    waiting = new[::-1]
    removed = []
    for child, item in zip(node.children, old, strict=True):
        if item in new_items:
            waiting.pop()
            continue
        _refuse_shared(child)
        if waiting and waiting[-1] not in old_items and page.stem(waiting[-1]) == page.stem(item):
            text = emit.inline(waiting.pop(), flow=flow, style=child.style)
            yield Splice(child.start, child.end, text)
        else:
            removed.append((child.start, child.end))

    quotes = {child.style for child in node.children}
    style = quotes.pop() if len(quotes) == 1 else ""
    added = [emit.inline(item, flow=flow, style=style) for item in reversed(waiting)]
    if flow:
        spans = [(child.start, child.end) for child in node.children]
        yield from change_flow(page, node, spans, set(removed), added)
        return
    for start, end in removed:
        yield Splice(page.line_start(page.text.rindex("-", 0, start)), page.next_line(end))
    dash = page.line_start(page.text.rindex("-", 0, node.children[-1].start))
    margin = page.match(r" *- *", dash).ljust(len(page.match(" *", dash)) + 2)
    end = page.next_line(node.end)
    yield Splice(end, end, page.joined([margin + text for text in added]))
    if not new:
        yield _emptied(page, opening, "[]")


def _emptied(page: YamlText, opening: int, brackets: str) -> Splice:
    index = opening + len(page.match(r"\s*:(?: +[&!]\S*)*", opening))
    return Splice(index, index, f" {brackets}")


def _suits_brackets(page: YamlText, value: Mapping[str, Any]) -> bool:
    """Whether a `{}` stays in flow style when it gets these members."""
    return not any(
        isinstance(item, Mapping) or emit.wants_literal(key, item, page.literal_keys)
        for key, item in value.items()
    )


def _refuse_shared(*nodes: Node) -> None:
    if any(each.shared for node in nodes for each in node.walk()):
        raise SharedValueError
