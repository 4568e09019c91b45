"""This module turns a changed field into diff lines. It compares raw text and shows it masked."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from envbot.core.model import METADATA, SCRIPT, Value
from envbot.core.secrets import Masker
from envbot.report.escape import visible

HIDDEN_CHANGE = "  (a hidden value changed)"
_CONTEXT = 3
# Indel gives the tidier diff, but needs a bit of memory for every pair of lines.
_MOST_PAIRS = 200_000_000

_Edit = tuple[range, range]  # lines removed, lines added


@dataclass(frozen=True)
class _Script:
    raw: list[str]  # with their line feeds, so that a missing last one is a difference
    masked: list[str]


def topic(path: str) -> str:
    """The word or two that a table has room for."""
    return path.removeprefix("config.").partition(".")[0].replace("_", " ")


def field_lines(path: str, old: Value, new: Value, masker: Masker, limit: int) -> Iterator[str]:
    """`limit` is the provider's for a script, in bytes, or 0."""
    label = visible(masker.mask(path.removeprefix("config.")))
    if path == SCRIPT:
        yield from _script(label, old, new, masker, limit)
    elif isinstance(old, tuple) or isinstance(new, tuple):
        before, after = (set(side) if isinstance(side, tuple) else set() for side in (old, new))
        yield f"  {label}"
        for sign, entries in (("-", before - after), ("+", after - before)):
            yield from (f"{sign}   {marked(masker.mask(entry))}" for entry in sorted(entries))
    else:
        was, now = (_scalar(path, side, masker) for side in (old, new))
        if was is None and now is None:
            yield f"  {label} (removed)"
        if was is not None:
            yield f"- {label}: {was}"
        if now is not None:
            yield f"+ {label}: {now}" + HIDDEN_CHANGE * (was == now)


def _scalar(path: str, value: Value, masker: Masker) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    if value == "" and path.startswith(METADATA):
        return '""'
    return marked(masker.mask_field(path, str(value))) if value else None


def _script(label: str, old: Value, new: Value, masker: Masker, limit: int) -> Iterator[str]:
    before, after = str(old or ""), str(new or "")
    size = f"{len(after.encode(errors='replace')):,}" + (f" of {limit:,}" if limit else "")
    yield f"  {label} ({'removed' if new is None else size + ' bytes'})"
    if old == "":
        yield "-   (an empty script)"
    yield from hunks(before, after, masker)
    if new == "":
        yield "+   (an empty script)"


def hunks(before: str, after: str, masker: Masker) -> Iterator[str]:
    """Each line starts with `+`, `-`, `@`, a backslash or a blank, as in a unified diff."""
    old, new = (_Script(_lines(text), _lines(masker.mask(text))) for text in (before, after))
    for group in _groups(_edits(old.raw, new.raw)):
        lead = min(_CONTEXT, group[0][0].start)
        tail = min(_CONTEXT, len(old.raw) - group[-1][0].stop)
        i, j = (side.start - lead for side in group[0])
        end_i, end_j = (side.stop + tail for side in group[-1])
        if before and after:
            yield f"@@ -{i + 1},{end_i - i} +{j + 1},{end_j - j} @@"
        for removed, added in (*group, (range(end_i, end_i), range(end_j, end_j))):
            for offset in range(removed.start - i):
                # Where only one side knows a line for a secret, that side is shown.
                known = old.masked[i + offset] != old.raw[i + offset]
                yield _line(" ", old.masked[i + offset] if known else new.masked[j + offset])
            yield from _changed(old, removed, new, added)
            i, j = removed.stop, added.stop


def marked(text: str) -> str:
    """`text` made visible, with the blanks at its end too."""
    end = len(text.rstrip(" \t\r"))
    return visible(text[:end] + text[end:].replace(" ", "·").replace("\t", "→"))


def _changed(old: _Script, removed: range, new: _Script, added: range) -> Iterator[str]:
    gone = {old.masked[n]: old.raw[n] for n in removed}
    # Tabs are spelt out only where white space is all that tells two lines apart.
    alike = {_words(line) for line in gone} & {_words(new.masked[n]) for n in added}
    for sign, script, numbers in (("-", old, removed), ("+", new, added)):
        for n in numbers:
            raw, text = script.raw[n], script.masked[n]
            line = _line(sign, text)
            line = line.replace("\t", "→") if _words(text) in alike else line
            hidden = sign == "+" and gone.get(text, raw) != raw
            yield line + HIDDEN_CHANGE * hidden
            if not raw.endswith("\n"):
                yield "\\   (no newline at the end)"


def _line(sign: str, text: str) -> str:
    return f"{sign}   " + marked(text.removesuffix("\n"))


def _words(line: str) -> str:
    return "".join(line.split())


def _lines(text: str) -> list[str]:
    *whole, rest = text.split("\n")
    return [line + "\n" for line in whole] + ([rest] if rest else [])


def _edits(old: list[str], new: list[str]) -> list[_Edit]:
    from rapidfuzz.distance import Indel, Levenshtein  # only a run with a changed script pays

    numbers: dict[str, int] = {}
    a, b = ([numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new))
    opcodes = Indel.opcodes(a, b) if len(a) * len(b) <= _MOST_PAIRS else Levenshtein.opcodes(a, b)
    equal = [
        (o.src_start, o.src_end, o.dest_start, o.dest_end) for o in opcodes if o.tag == "equal"
    ]
    bounds = [(0, 0, 0, 0), *equal, (len(a), 0, len(b), 0)]
    gaps = ((range(x[1], y[0]), range(x[3], y[2])) for x, y in pairwise(bounds))
    return [(removed, added) for removed, added in gaps if removed or added]


def _groups(edits: list[_Edit]) -> list[list[_Edit]]:
    groups: list[list[_Edit]] = []
    for edit in edits:
        if not groups or edit[0].start - groups[-1][-1][0].stop > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(edit)
    return groups
