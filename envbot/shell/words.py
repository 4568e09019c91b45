"""This module turns parsed words into the text that a command gets, as far as that is known."""

import re
from collections.abc import Callable, Iterable, Mapping

from tree_sitter import Node

from envbot.shell.grammar import Tree
from envbot.shell.model import UNKNOWN, Expansion

Variables = Mapping[str, tuple[str, ...]]  # a plain variable is an array of one value

_BREAK = "\0"  # between two words that one expansion gives
_LONGEST_VALUE = 4_000
_SUBSTITUTIONS = {"command_substitution", "process_substitution"}
_EXPANSIONS = {"simple_expansion", "expansion"}
_LITERALS = {"word", "number", "variable_name", "test_operator", "extglob_pattern", "regex"}
_ESCAPE = re.compile(r"\\\n|\\(.)")
_ESCAPE_IN_QUOTES = re.compile(r"""\\\n|\\([$`"\\])""")
_ESCAPE_IN_DOCUMENT = re.compile(r"\\\n|\\([$`\\])")
_C_ESCAPES = {"n": "\n", "t": "\t", "'": "'", '"': '"', "\\": "\\"}


class Words:
    """This class expands the words of one command, and notes the variables that they use."""

    def __init__(
        self,
        tree: Tree,
        variables: Variables,
        substitute: Callable[[Node], str],
        spend: Callable[[int], None],
    ) -> None:
        self._tree = tree
        self._variables = variables
        self._substitute = substitute  # is called for each `$(...)` and `<(...)`, for its value
        self._spend = spend  # is told the length of each value that a variable gives
        self.expansions: list[Expansion] = []

    def split(self, nodes: Iterable[Node]) -> list[str]:
        """Return the words that these nodes give a command."""
        pieces = []
        end = None
        for node in nodes:
            if end is None or self._tree.text[end : node.start_byte] not in ("", "\\\n"):
                pieces.append(_BREAK)
            pieces.append(self._expand(node, quoted=False))
            end = node.end_byte
        return [word for word in "".join(pieces).split(_BREAK) if word]

    def value(self, node: Node) -> str:
        """Return a word that is not split, as the value of an assignment is not."""
        return self._expand(node, quoted=True).replace(_BREAK, " ")

    def assignment(self, node: Node) -> tuple[str, tuple[str, ...]]:
        """Return the variable that an assignment sets, and its values."""
        target, operator, *rest = node.children
        name = self._tree.source(target).partition("[")[0]
        if rest and rest[0].type == "array":
            values = self.split(each for each in rest[0].named_children if each.type != "comment")
        else:
            values = ["".join(self.value(each) for each in rest)]
        if operator.type != "=" or target.type == "subscript":
            return name, (UNKNOWN,)
        return name, tuple(values)

    def document(self, marker: Node, body: Node) -> str:
        """Return the text of a here-document. Its variables are left to whoever reads it."""
        text = self._tree.source(body)
        if re.search(r"""['"\\]""", self._tree.source(marker)):
            return text
        self.visit(body)
        return _ESCAPE_IN_DOCUMENT.sub(r"\1", text)

    def visit(self, node: Node) -> None:
        """Follow the expansions below a node whose own value does not matter."""
        waiting = node.children[::-1]
        while waiting:
            child = waiting.pop()
            if child.type in _SUBSTITUTIONS:
                self._substitute(child)
                continue
            if child.type in _EXPANSIONS:
                self._note(child)
            waiting += reversed(child.children)

    def _expand(self, node: Node, quoted: bool) -> str:
        kind = node.type
        if kind in _LITERALS or not node.is_named:
            text = self._tree.source(node)
            return _ESCAPE.sub(r"\1", text) if "\\" in text else text
        if kind == "raw_string":
            return self._tree.source(node)[1:-1]
        if kind == "ansi_c_string":
            text = self._tree.source(node)[2:-1]
            return _ESCAPE.sub(lambda escape: _C_ESCAPES.get(escape[1], UNKNOWN), text)
        if kind == "string":
            return self._string(node)
        if kind in ("concatenation", "command_name"):
            return "".join(self._expand(child, quoted) for child in node.children)
        if kind in _EXPANSIONS:
            return self._variable(node, quoted)
        if kind in _SUBSTITUTIONS:
            return self._substitute(node)
        self.visit(node)
        return UNKNOWN

    def _string(self, node: Node) -> str:
        """Return a double-quoted string. It is cut from the source, so that no space is lost."""
        text = self._tree.text
        pieces = []
        position = text.find('"', node.start_byte) + 1
        for child in node.named_children:
            if child.type != "string_content":
                start = child.end_byte - len(self._tree.source(child).lstrip())
                pieces.append(_ESCAPE_IN_QUOTES.sub(r"\1", text[position:start]))
                pieces.append(self._expand(child, quoted=True))
                position = child.end_byte
        pieces.append(_ESCAPE_IN_QUOTES.sub(r"\1", text[position : node.end_byte - 1]))
        return "".join(pieces)

    def _variable(self, node: Node, quoted: bool) -> str:
        """Return a variable's value if the text itself has set it, and uses it unchanged."""
        name = self._note(node).name
        self.visit(node)
        values = self._variables.get(name, (UNKNOWN,))
        if values == (UNKNOWN,) and name.lower() == "sudo":
            values = ("sudo",)  # by custom it is that or nothing, and both run the same command
        written = self._tree.source(node).strip().strip("${}")
        if written == f"{name}[@]" or written == "@":
            value = _BREAK.join(values)
        elif written == name:
            value = values[0] if values else ""
        else:
            return UNKNOWN
        if len(value) > _LONGEST_VALUE:
            return UNKNOWN
        self._spend(len(value))
        return value if quoted else re.sub(r"\s+", _BREAK, value)

    def _note(self, node: Node) -> Expansion:
        named = node.named_children
        subject = named[0] if named else node
        if subject.type == "subscript":
            subject = subject.child_by_field_name("name") or subject
        operator = node.child_by_field_name("operator")
        expansion = Expansion(
            self._tree.source(subject) if subject.child_count == 0 else "",
            operator.type if operator else "",
            self._tree.line(node.start_byte),
        )
        self.expansions.append(expansion)
        return expansion
