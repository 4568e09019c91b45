"""Where each value stands in a file's text.

Composed from parser events, because PyYAML's composer replaces an alias with its anchor's node and
so forgets where the alias stood.
"""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import yaml

from envbot.yamlfile.read import events

_PROPERTIES = r"(?:[&!][^\s,\]}]*(?:\s|#.*)*)*"


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


@dataclass(eq=False)
class Node:
    kind: Literal["scalar", "list", "mapping", "alias"]
    start: int  # past its anchor and tag, unless it is a block collection
    end: int
    column: int  # of a block collection's keys or dashes; of a block scalar's lines
    style: str = ""  # a scalar's quote or block indicator; "flow" for a collection in brackets
    value: str = ""
    children: list["Node"] = field(default_factory=list)  # a mapping's keys and values, in turn
    target: "Node | None" = None  # of an alias
    shared: bool = False  # an alias, or what one refers to

    @cached_property
    def pairs(self) -> dict[str, tuple["Node", "Node"]]:
        pairs = zip(self.children[::2], self.children[1::2], strict=True)
        return {(key.target or key).value: (key, value) for key, value in pairs}

    @property
    def is_block_scalar(self) -> bool:
        return self.style in ("|", ">")

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def merges(self, key: str) -> bool:
        """Whether a merge key of this mapping supplies `key`."""
        if "<<" not in self.pairs:
            return False
        merged = self.pairs["<<"][1]
        merged = merged.target or merged
        sources = [n.target or n for n in (merged.children if merged.kind == "list" else [merged])]
        return any(n.kind == "mapping" and (key in n.pairs or n.merges(key)) for n in sources)


class YamlText:
    """A text that ends with a line end, its tree and its habits."""

    def __init__(
        self, text: str, newline: str, stem: Callable[[str], str], literal_keys: Collection[str]
    ) -> None:
        self.stem = stem
        self.literal_keys = literal_keys
        self.text = text
        self.newline = newline
        self.root = self._compose()
        steps = (
            child.column - self.root.column
            for child in self.root.children
            if child.kind == "mapping" and not child.style
        )
        self.step = next((step for step in steps if 0 < step < 10), 2)

    def line_start(self, index: int) -> int:
        return self.text.rfind("\n", 0, index) + 1

    def next_line(self, index: int) -> int:
        """The first start of a line at or after `index`."""
        return self.text.index("\n", index - 1) + 1

    def match(self, pattern: str, index: int) -> str:
        """What `pattern` matches at `index`, or nothing."""
        found = re.compile(pattern).match(self.text, index)
        return found[0] if found else ""

    def joined(self, lines: list[str]) -> str:
        return "".join(line + self.newline for line in lines)

    def _compose(self) -> Node:
        stack = [Node("list", 0, 0, 0)]
        anchors: dict[str, Node] = {}
        for event in events(self.text.encode()):
            if isinstance(event, yaml.CollectionEndEvent):
                done = stack.pop()
                done.end = _end(event) if done.style else done.children[-1].end
            elif isinstance(event, yaml.NodeEvent):
                node = self._node(event, stack[-1].column)
                stack[-1].children.append(node)
                if node.kind == "alias":
                    node.target = anchors[str(event.anchor)]
                    node.shared = node.target.shared = True
                elif event.anchor:
                    anchors[event.anchor] = node
                if isinstance(event, yaml.CollectionStartEvent):
                    stack.append(node)
        return stack[0].children[0]

    def _node(self, event: Any, parent_column: int) -> Node:
        start, end = event.start_mark.index, _end(event)
        if isinstance(event, yaml.AliasEvent):
            return Node("alias", start, end, 0)
        if isinstance(event, yaml.ScalarEvent):
            start += len(self.match(_PROPERTIES, start))
            node = Node("scalar", min(start, end), end, 0, event.style or "", event.value)
            if node.is_block_scalar:
                self._measure_block(node, parent_column)
            return node
        kind: Any = "mapping" if isinstance(event, yaml.MappingStartEvent) else "list"
        if event.flow_style:
            return Node(kind, end - 1, end, 0, "flow")
        return Node(kind, start, end, end - self.line_start(end))

    def _measure_block(self, node: Node, parent_column: int) -> None:
        """Finds its indentation, and gives back the blank lines after it that are not its own."""
        header = self.match(r"[|>][-+\d]*", node.start)
        body = self.next_line(node.start + 1)
        lines = self.text[body : node.end].splitlines(keepends=True)
        if digit := header.strip("|>+-"):
            node.column = parent_column + int(digit)
        else:
            margins = (len(x) - len(x.lstrip(" ")) for x in lines if x.strip(" \r\n"))
            node.column = next(margins, 0)
        while "+" not in header and lines and not lines[-1][node.column :].strip("\r\n"):
            lines.pop()
        node.end = body + sum(map(len, lines))


def _end(event: Any) -> int:
    return int(event.end_mark.index)
