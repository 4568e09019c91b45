"""The view is a report in words, for the terminal and for Markdown alike.

Every string here is masked and is one visible line. Sentences carry names in backticks.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from envbot.core.model import METADATA, NAME, NETWORK, PACKAGES, SCRIPT, is_optional
from envbot.core.plan import Action, Change, EnvironmentPlan, Omission, Origin
from envbot.core.problems import Problem
from envbot.core.report import Report
from envbot.core.secrets import Masker
from envbot.core.traits import Traits
from envbot.report import wording
from envbot.report.diffs import field_lines, topic
from envbot.report.escape import visible
from envbot.report.notes import note_text
from envbot.report.risks import risk_sentences
from envbot.report.states import STATES, State, state_of
from envbot.report.steps import next_steps
from envbot.report.usage import usage_line

_SEVERITIES = ("error", "warning", "notice")
_QUIET = ("unchanged", "external", "skipped")


@dataclass(frozen=True)
class Section:
    """A section is the diff of the fields that have one origin."""

    heading: str
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Row:
    """A row shows one environment."""

    item: EnvironmentPlan  # not masked, and not for showing
    state: State
    name: str
    place: str
    cells: Mapping[str, str]  # what differs, by the table's column
    note: str  # with the line on who uses it
    sections: tuple[Section, ...]


@dataclass(frozen=True)
class View:
    verdict: str
    paths: str
    not_compared: str
    risks: list[str]
    problems: list[Problem]  # `file` includes the line
    rows: list[Row]
    omissions: list[str]
    remarks: list[str]
    quiet: list[str]  # the counts of what has no row
    steps: list[str]
    commit: str


def build(
    report: Report, masker: Masker, traits: Mapping[str, Traits], both_ways: bool = False
) -> View:
    """Put the report into words. With `both_ways`, a next step names workflow and command."""
    masker = masker.for_items(report.items)

    def say(text: str) -> str:
        return visible(masker.mask(text).strip().replace("\n", " "))

    tally: Counter[str] = Counter()
    rows = []
    for item in report.items:
        state = state_of(item, report.rules)
        tally[state.label] += 1
        if state.counted or item.notes:
            name, cells = visible(masker.mask(item.name)), _cells(item, report)
            sections = tuple(_sections(item, report, masker, traits.get(item.provider)))
            note = say(f"{note_text(item)} {usage_line([item], masker.mask)}")
            rows.append(Row(item, state, name, say(item.place), cells, note, sections))
    order = list(STATES)
    rows.sort(key=lambda row: order.index(row.state.label))

    problems = []
    for problem in sorted(report.problems, key=lambda each: _SEVERITIES.index(each.severity)):
        line = f":{problem.line}" if problem.line else ""
        file = problem.file and say(problem.file) + line
        message, remedy = say(problem.message), say(problem.remedy)
        problems.append(replace(problem, message=message, remedy=remedy, file=file))

    quiet = [f"{tally[label]:,} {label}" for label in _QUIET if tally[label]]
    return View(
        verdict=say(wording.verdict(report, tally)),
        paths=say(wording.join_with_and([f"`{path}`" for path in report.paths])),
        not_compared=say(report.not_compared),
        risks=[say(risk) for risk in risk_sentences(report)],
        problems=problems,
        rows=rows,
        omissions=[say(_omission(omission)) for omission in report.omissions],
        remarks=[say(remark) for remark in _remarks(report)],
        quiet=quiet if report.rules.compares else [],
        steps=[say(step) for step in next_steps(report, tally, both_ways)],
        commit=say(report.commit)[:7],
    )


def _omission(omission: Omission) -> str:
    field = f", `{omission.path}`" if omission.path else ""
    return f"`{omission.name}` on {omission.provider}{field}: {omission.reason} {omission.remedy}"


def _by_origin(item: EnvironmentPlan, report: Report) -> dict[Origin, list[Change]]:
    """Group the item's changes by the column in which they are shown."""
    groups: dict[Origin, list[Change]] = {origin: [] for origin in Origin}
    for change in _created(item) if item.action is Action.CREATE else item.changes:
        if wording.VOICES[report.kind].only_heading or item.action is Action.ADOPT:
            groups[Origin.DRIFT].append(change)
        elif report.rules.reports_edits and change.origin is Origin.CHANGE:
            groups[Origin.PENDING].append(change)
        else:
            groups[change.origin].append(change)
    return {origin: changes for origin, changes in groups.items() if changes}


def _created(item: EnvironmentPlan) -> list[Change]:
    """Return a new environment's fields. An open network is a default, but one worth seeing."""
    changes = [replace(change, before=None) for change in item.changes if change.path != NAME]
    spec = item.entry and item.entry.spec
    if item.changes and spec and (spec.type, spec.network) == ("cloud", "unrestricted"):
        earlier = [c for c in changes if not c.path.startswith((PACKAGES, SCRIPT, METADATA))]
        earlier = [change for change in earlier if not is_optional(change.path)]
        changes.insert(len(earlier), Change(NETWORK, None, spec.network, item.changes[0].origin))
    return changes


def _cells(item: EnvironmentPlan, report: Report) -> dict[str, str]:
    column = wording.columns(report.kind)
    cells = {}
    if item.action is Action.REMOVE and item.base:
        cells[column[Origin.CHANGE]] = "removed"
    if item.overdue:
        cells[column[Origin.PENDING]] = "removed"
    for origin, changes in _by_origin(item, report).items():
        topics = dict.fromkeys(topic(change.path) for change in changes)
        cells[column[origin]] = ", ".join(topics)
        if item.action is Action.CREATE:
            cells[column[origin]] = "archived" if origin is Origin.DRIFT else "new"
    return cells


def _sections(
    item: EnvironmentPlan, report: Report, masker: Masker, traits: Traits | None
) -> Iterator[Section]:
    limit = traits.script_bytes if traits else 0
    for origin, changes in _by_origin(item, report).items():
        as_made = wording.shows_edit(item, origin, report)
        lines: list[str] = []
        for change in changes:
            old, new = (change.after, change.before) if as_made else (change.before, change.after)
            lines += field_lines(change.path, old, new, masker, limit)
        yield Section(wording.heading(item, origin, report), tuple(lines))


def _remarks(report: Report) -> Iterator[str]:
    with_places = wording.needs_places(report)
    holders = defaultdict(list)
    for item in report.items:
        if item.live and item.action is not Action.REMOVE:
            for path in item.live.unmanaged_paths:
                holders[path].append(wording.title(item, with_places))
    for path, titles in holders.items():
        names = wording.join_with_and(titles)
        yield f"`{path}` of {names} is not managed by envbot, and stays as it is."
    if wording.VOICES[report.kind].lists_changed_files and report.files:
        files = [f"`{file}`" for file in report.files]
        yield f"Changed {wording.join_with_and(files)}."
