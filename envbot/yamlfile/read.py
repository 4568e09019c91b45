"""YAML bytes to plain data in which every scalar stays the text that was typed.

The data is built from the parser's events, not by a loader: YAML 1.1 would turn `no` and `1.10`
into other things, and the limits have to hold before anything large exists.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NoReturn

import yaml
from yaml.reader import ReaderError

from envbot.core.problems import EnvbotError, Problem
from envbot.core.quoting import quoted

MAX_BYTES = 10_000_000
MAX_DEPTH = 64
MAX_VALUES = 1_000_000  # keys count too; this and the next are measured with aliases expanded
MAX_CHARACTERS = 30_000_000

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_CORE = "tag:yaml.org,2002:"
_TAGS = {"!", *(_CORE + name for name in ("str", "int", "float", "bool", "null", "map", "seq"))}
_TOO_DEEP = Problem("file-too-deep", f"The file is nested over {MAX_DEPTH} deep.", "Flatten it.")


def read(raw: bytes) -> Any:
    """Dicts, lists, strings and None. Aliases share one object, so treat the data as read-only."""
    if len(raw) > MAX_BYTES:
        message = f"The file is larger than {MAX_BYTES:,} bytes."
        raise EnvbotError(Problem("file-too-large", message, "Split it into several.", line=1))
    try:
        return _Builder(events(raw)).document()
    except ReaderError as error:
        message = f"The file is not text that YAML can hold: {error.reason}."
        remedy = "Save it as UTF-8, without control characters."
        line = raw.count(b"\n", 0, error.position) + 1
        raise EnvbotError(Problem("yaml-encoding", message, remedy, line=line)) from None
    except yaml.MarkedYAMLError as error:
        raise EnvbotError(_syntax_problem(error, raw)) from None
    except UnicodeDecodeError:  # only a %-escape in a tag gets past the parser's own check
        problem = Problem("yaml-tag", "A YAML tag is not valid text.", "Remove the tag.", line=1)
        raise EnvbotError(problem) from None


def events(raw: bytes) -> Iterator[Any]:
    return iter(yaml.CSafeLoader(raw).get_event, None)


def is_merge(key: Any) -> bool:
    """Whether the event of a key is `<<`, unquoted."""
    return type(key) is yaml.ScalarEvent and key.value == "<<" and not key.style and not key.tag


class _Builder:
    def __init__(self, stream: Iterator[Any]) -> None:
        self.stream = stream
        self.anchors: dict[str, tuple[Any, int, int, int] | None] = {}  # None while still open
        self.values = self.characters = self.deepest = 0

    def document(self) -> Any:
        next(self.stream)
        data = None
        if type(next(self.stream)) is yaml.DocumentStartEvent:
            data = self.value(next(self.stream), 1)
            next(self.stream)
            if type(event := next(self.stream)) is yaml.DocumentStartEvent:
                message = "The file holds several YAML documents."
                remedy = "Remove this `---`, or give each document a file of its own."
                _refuse(event, Problem("several-documents", message, remedy))
        if data is None:
            remedy = "Declare an environment in it, or delete it."
            raise EnvbotError(Problem("empty-file", "The file is empty.", remedy, line=1))
        return data

    def value(self, event: Any, depth: int, is_key: bool = False) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self.alias(event, depth)
        if event.tag and event.tag not in _TAGS:
            message = "YAML tags such as `!include` are not supported."
            remedy = "Write the value itself; quote it if it starts with `!`."
            _refuse(event, Problem("yaml-tag", message, remedy))
        if event.anchor:
            self.anchors[event.anchor] = None
            values, characters, deepest = self.values, self.characters, self.deepest
            self.deepest = depth
        data: Any
        if kind is yaml.ScalarEvent:
            data = event.value
            self.count(event, 1, len(data), depth)
            if data in _NULLS and not is_key and (event.implicit[0] or event.tag == _CORE + "null"):
                data = None
        else:
            self.count(event, 1, 0, depth)
            data = self.mapping(depth) if kind is yaml.MappingStartEvent else self.sequence(depth)
        if event.anchor:
            size = self.values - values, self.characters - characters, self.deepest - depth
            self.anchors[event.anchor] = (data, *size)
            self.deepest = max(deepest, self.deepest)
        return data

    def sequence(self, depth: int) -> list[Any]:
        items = []
        while type(event := next(self.stream)) is not yaml.SequenceEndEvent:
            items.append(self.value(event, depth + 1))
        return items

    def mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] | None = None
        while type(event := next(self.stream)) is not yaml.MappingEndEvent:
            key = self.value(event, depth + 1, is_key=True)
            if type(key) is not str:
                remedy = "Use text as the key; quote a value that starts with `{` or `[`."
                _refuse(event, Problem("yaml-syntax", "This key is not text.", remedy))
            merge = key == "<<" and is_merge(event)
            if merged is not None if merge else key in own:
                remedy = "Merge several as `<<: [*a, *b]`." if merge else "Keep one of the two."
                _refuse(event, Problem("duplicate-key", f"{quoted(key)} is given twice.", remedy))
            data = self.value(next(self.stream), depth + 1)
            if merge:
                merged = _merge(event, data)
            else:
                own[key] = data
        return merged | own if merged else own

    def alias(self, event: Any, depth: int) -> Any:
        name = quoted("*" + event.anchor)
        if event.anchor not in self.anchors:
            remedy = "Define the anchor further up, or quote the value if it is text."
            _refuse(event, Problem("yaml-alias", f"The alias {name} has no anchor.", remedy))
        if (anchored := self.anchors[event.anchor]) is None:
            remedy = "Move the alias out of the value that it refers to."
            _refuse(event, Problem("yaml-alias", f"The alias {name} contains itself.", remedy))
        data, values, characters, height = anchored
        self.count(event, values, characters, depth + height)
        return data

    def count(self, event: Any, values: int, characters: int, depth: int) -> None:
        self.values += values
        self.characters += characters
        if depth > self.deepest:
            self.deepest = depth
            if depth > MAX_DEPTH:
                _refuse(event, _TOO_DEEP)
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            message = (
                f"With its aliases expanded, the file holds more than {MAX_VALUES:,} keys and "
                f"values or {MAX_CHARACTERS:,} characters."
            )
            remedy = "Split it into several files, or use fewer aliases."
            _refuse(event, Problem("file-too-large", message, remedy))


def _merge(event: Any, data: Any) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for source in reversed(data) if isinstance(data, list) else [data]:
        if not isinstance(source, dict):
            remedy = "Give it the alias of a mapping, or a list of those."
            _refuse(event, Problem("yaml-alias", "`<<` merges only mappings.", remedy))
        merged |= source
    return merged


def _refuse(event: Any, problem: Problem) -> NoReturn:
    raise EnvbotError(replace(problem, line=event.start_mark.line + 1))


def _syntax_problem(error: yaml.MarkedYAMLError, raw: bytes) -> Problem:
    lines = raw.rstrip().split(b"\n")
    context = error.context or ""
    # An unclosed quote or a key without its colon is noticed later than where it stands.
    unfinished = "quoted scalar" in context or "simple key" in context
    mark = error.context_mark if unfinished else error.problem_mark
    line = min(mark.line + 1 if mark else 1, len(lines))
    if "nesting depth" in (error.problem or ""):  # the parser's own limit, met as it looks ahead
        return replace(_TOO_DEEP, line=line)
    if lines[line - 1].lstrip(b" \0").startswith(b"\t"):
        return Problem("yaml-tab", "This line is indented with a tab.", "Use spaces.", line=line)
    remedy = "Check the indentation, and quote text that holds `: ` or starts with a symbol."
    if lines[line - 1].startswith(b"```"):
        remedy = "Remove the Markdown fence around the YAML."
    elif b"\n<<<<<<< " in b"\n" + raw:
        remedy = "Resolve the merge conflict, and remove its markers."
    elif "\N{NO-BREAK SPACE}".encode() in b"".join(lines[max(line - 2, 0) : line]):
        remedy = "Replace the no-break space, on this line or the one before, with a plain space."
    elif "alias" in context:
        remedy = 'Quote a value that starts with `*`, as in `"*.example.com"`.'
    elif "flow" in context:
        remedy = "Close each `[` and `{`, and quote a `${VAR}` that stands inside them."
    elif "escape" in (error.problem or ""):
        remedy = "Write the character itself, or use single quotes, where `\\` is plain text."
    message = f"The file is not valid YAML: {f'{error.problem} {context}'.strip()}."
    return Problem("yaml-syntax", message, remedy, line=line)
