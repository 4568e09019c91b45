"""A report in words, for the terminal and for Markdown alike.

Every string here is masked and is one visible line. Sentences carry names in backticks.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from envbot.core.model import NAME, NETWORK, SCRIPT
from envbot.core.plan import Action, Change, EnvironmentPlan, Origin, Report
from envbot.core.problems import Problem
from envbot.core.risks import join_with_and, risks, title
from envbot.core.secrets import Masker
from envbot.core.traits import Traits
from envbot.report import wording
from envbot.report.diffs import field_lines, topic
from envbot.report.escape import visible

_SEVERITIES = ("error", "warning", "notice")
_QUIET = ("unchanged", "external", "skipped")


@dataclass(frozen=True)
class Section:
    heading: str
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Row:
    item: EnvironmentPlan  # not masked, and not for showing
    state: wording.State
    name: str
    provider: str
    cells: Mapping[str, str]  # what differs, by the table's column
    note: str
    sections: tuple[Section, ...]


@dataclass(frozen=True)
class View:
    verdict: str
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
    def say(text: str) -> str:
        return visible(masker.mask(text).strip().replace("\n", " "))

    states = [(item, wording.state_of(item, report.kind)) for item in report.items]
    tally = Counter(state.label for _, state in states)
    rank = {label: number for number, label in enumerate(wording.STATES)}
    rows = [
        Row(
            item,
            state,
            visible(masker.mask(item.name)),
            say(item.provider),
            _cells(item, report.kind),
            say(item.note),
            tuple(_sections(item, report.kind, masker, traits.get(item.provider))),
        )
        for item, state in sorted(states, key=lambda pair: rank[pair[1].label])
        if state.counted or item.note
    ]
    problems = [
        replace(
            problem,
            message=say(problem.message),
            remedy=say(problem.remedy),
            file=problem.file and say(problem.file) + (f":{problem.line}" if problem.line else ""),
        )
        for problem in sorted(report.problems, key=lambda each: _SEVERITIES.index(each.severity))
    ]
    omissions = [
        f"`{o.name}` on {o.provider}{f', `{o.path}`' if o.path else ''}: {o.reason} {o.remedy}"
        for o in report.omissions
    ]
    return View(
        verdict=say(wording.verdict(report, tally)),
        not_compared=say(report.not_compared),
        risks=[say(risk) for risk in risks(report)],
        problems=problems,
        rows=rows,
        omissions=[say(omission) for omission in omissions],
        remarks=[say(remark) for remark in _remarks(report)],
        quiet=[f"{tally[k]:,} {k}" for k in _QUIET if tally[k] and report.kind != "validate"],
        steps=[say(step) for step in wording.next_steps(report, tally, both_ways)],
        commit=say(report.commit)[:7],
    )


def unmanaged(item: EnvironmentPlan) -> list[str]:
    return [".".join(("config", *keys)) for keys in item.live.unmanaged] if item.live else []


def columns(kind: str) -> dict[Origin, str]:
    return {
        Origin.CHANGE: "This pull request" if kind == "review" else "This change",
        Origin.DRIFT: "Taken from live" if kind == "sync" else "Drift",
        Origin.CONFLICT: "Conflict",
        Origin.PENDING: "Pending",
    }


def _by_origin(item: EnvironmentPlan, kind: str) -> dict[Origin, list[Change]]:
    groups: dict[Origin, list[Change]] = {origin: [] for origin in Origin}
    for change in _created(item) if item.action is Action.CREATE else item.changes:
        if kind == "sync" or item.action is Action.ADOPT:
            groups[Origin.DRIFT].append(change)
        elif kind == "drift" and not change.edited_outside:
            groups[Origin.PENDING].append(change)
        else:
            groups[change.origin].append(change)
    return {origin: changes for origin, changes in groups.items() if changes}


def _created(item: EnvironmentPlan) -> list[Change]:
    """Nothing came before a create. An open network is a default, but one worth seeing."""
    changes = [replace(c, before=None) for c in item.changes if c.path != NAME]
    spec = item.entry and item.entry.spec
    if item.changes and spec and (spec.type, spec.network) == ("cloud", "unrestricted"):
        place = sum(not c.path.startswith(("config.p", SCRIPT, "metadata.")) for c in changes)
        changes.insert(place, Change(NETWORK, None, spec.network, item.changes[0].origin))
    return changes


def _cells(item: EnvironmentPlan, kind: str) -> dict[str, str]:
    column = columns(kind)
    topics: dict[str, dict[str, None]] = defaultdict(dict)
    if item.action is Action.REMOVE and item.base:
        topics[column[Origin.CHANGE]]["removed"] = None
    for origin, changes in _by_origin(item, kind).items():
        words = ["new"] if item.action is Action.CREATE else [topic(c.path) for c in changes]
        topics[column[origin]] |= dict.fromkeys(words)
    return {name: ", ".join(words) for name, words in topics.items()}


def _sections(
    item: EnvironmentPlan, kind: str, masker: Masker, traits: Traits | None
) -> Iterator[Section]:
    limit = traits.script_bytes if traits else 0
    for origin, changes in _by_origin(item, kind).items():
        as_made = wording.shows_edit(item, origin, kind)
        lines: list[str] = []
        for change in changes:
            old, new = (change.after, change.before) if as_made else (change.before, change.after)
            lines += field_lines(change.path, old, new, masker, limit)
        yield Section(wording.heading(item, origin, kind), tuple(lines))


def _remarks(report: Report) -> Iterator[str]:
    several = len({item.provider for item in report.items}) > 1
    holders = defaultdict(list)
    for item in report.items:
        for path in unmanaged(item) if item.action is not Action.REMOVE else ():
            holders[path].append(title(item, several))
    for path, names in holders.items():
        yield f"`{path}` of {join_with_and(names)} is not managed by envbot, and stays as it is."
    if report.kind == "sync" and report.files:
        yield f"Changed {join_with_and([f'`{file}`' for file in report.files])}."
