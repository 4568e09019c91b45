"""What each kind of report calls things: states, the verdict, headings and the next step."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from envbot.core.plan import Action, EnvironmentPlan, Origin, Outcome, Report
from envbot.core.problems import has_errors


@dataclass(frozen=True)
class State:
    label: str  # in the table
    counted: str  # in the verdict, after the number; "" for what is no news
    icon: str
    sign: str  # the terminal's icon


# In the order of the table, so that what needs a person is read first and cut last.
STATES = {
    state.label: state
    for state in (
        State("failed", "failed", "❌", "!"),
        State("blocked", "blocked", "⛔", "!"),
        State("held", "held", "✋", "!"),
        State("will be held", "will be held", "✋", "!"),
        State("not run", "not run", "⚪", "!"),
        State("create", "to create", "🟢", "+"),
        State("update", "to update", "🟡", "~"),
        State("adopt", "to adopt", "🔵", "~"),
        State("archive", "to archive", "🔴", "-"),
        State("delete", "to delete", "🔴", "-"),
        State("release", "to release", "🟠", "-"),
        State("created", "created", "✅", "+"),
        State("updated", "updated", "✅", "~"),
        State("adopted", "adopted", "✅", "~"),
        State("imported", "imported", "🟢", "+"),
        State("synced", "synced", "🟡", "~"),
        State("archived", "archived", "✅", "-"),
        State("deleted", "deleted", "✅", "-"),
        State("released", "released", "✅", "-"),
        State("drifted", "drifted", "🟠", "~"),
        State("pending", "pending", "🟡", "~"),
        State("missing", "missing", "🔴", "+"),
        State("left alone", "with live edits left alone", "⚪", "="),
        State("orphaned", "orphaned", "🟣", "?"),
        State("skipped", "", "⚪", "="),
        State("external", "", "⚪", "="),
        State("unchanged", "", "⚪", "="),
    )
}
_FIXED = {
    Action.BLOCKED: "blocked",
    Action.ORPHAN: "orphaned",
    Action.SKIPPED: "skipped",
    Action.EXTERNAL: "external",
    Action.NONE: "unchanged",
}
_PLANNED = ("create", "update", "adopt", "archive", "delete", "release")
_NO_NEWS = {"apply": "nothing to apply", "drift": "no drift", "sync": "nothing to sync"}


def state_of(item: EnvironmentPlan, kind: str) -> State:
    return STATES[_label(item, kind)]


def _label(item: EnvironmentPlan, kind: str) -> str:
    if kind == "drift" and item.action not in _FIXED:
        if item.action is Action.CREATE:
            return "missing"
        by_hand = item.edited_outside or item.action is Action.ADOPT
        return ("drifted" if by_hand else "pending") if item.changes else "unchanged"
    if item.outcome is Outcome.HELD:
        return "held" if kind == "apply" else "will be held"
    if item.outcome not in (None, Outcome.APPLIED):
        return str(item.outcome).replace("_", " ")
    if item.action in _FIXED:
        return _FIXED[item.action]
    if kind == "sync":
        return "imported" if item.action is Action.ADOPT else "synced"
    verb = (item.disposal or "archive") if item.action is Action.REMOVE else item.action.value
    verb = verb.replace("keep", "release")
    if kind != "apply":
        return verb
    return verb.removesuffix("e") + "ed" if item.outcome else "not run"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def verdict(report: Report, tally: Counter[str]) -> str:
    problems = Counter(problem.severity for problem in report.problems)
    parts = [counted(problems["error"], "error")] if problems["error"] else []
    if report.notice:
        return ", ".join([*parts, report.notice])
    if report.kind == "validate":
        number, files = tally["unchanged"], counted(len(report.files), "file")
        valid = (
            f"{counted(number, 'environment')} in {files} {'is' if number == 1 else 'are'} valid"
        )
        parts = parts or [valid]
    else:
        news = [label for label, state in STATES.items() if state.counted and tally[label]]
        asides = () if report.kind == "drift" else ("left alone", "orphaned")
        if not parts and not report.omissions and all(label in asides for label in news):
            parts.append(_NO_NEWS.get(report.kind, "no changes"))
        parts += [f"{tally[label]:,} {STATES[label].counted}" for label in news]
        if report.omissions:
            parts.append(f"{len(report.omissions):,} left out")
    if problems["warning"]:
        parts.append(counted(problems["warning"], "warning"))
    return ", ".join(parts)


def heading(item: EnvironmentPlan, origin: Origin, kind: str) -> str:
    """What stands above the fields of one origin."""
    if kind == "sync":
        return "Written into the declaration"
    if kind == "drift" and item.action is Action.CREATE:
        return "Declared, but not live"
    if origin is Origin.CHANGE:
        return "This pull request" if kind == "review" else "This change"
    if origin is Origin.PENDING:
        done = item.outcome is Outcome.APPLIED
        return "Merged earlier, applied now" if done else "Merged earlier, not yet applied"
    if item.action is Action.ADOPT:
        cause, verb = "Made by hand", "overwrites"
    elif origin is Origin.CONFLICT:
        cause, verb = "Edited both in the repository and outside it", "overwrites"
    else:
        cause, verb = "Edited outside the repository", "reverts"
    actor = {"review": "merging", "plan": "applying"}.get(kind, "this apply")
    if item.outcome is Outcome.LEFT_ALONE:
        return f"{cause}; {actor} leaves this live edit alone (`+` is live)"
    if shows_edit(item, origin, kind):
        return f"{cause} (`+` is live)"
    if item.outcome not in (None, Outcome.APPLIED) or item.action is Action.BLOCKED:
        return f"{cause} (`-` is live)"
    return f"{cause}; {actor} {verb} it"


def shows_edit(item: EnvironmentPlan, origin: Origin, kind: str) -> bool:
    """A diff runs from live to declared, except that an edit that stays is shown as it was made."""
    stays = kind == "drift" or item.outcome is Outcome.LEFT_ALONE or item.action is Action.REMOVE
    return kind == "sync" or (stays and origin in (Origin.DRIFT, Origin.CONFLICT))


def next_steps(report: Report, tally: Counter[str], both: bool) -> Iterator[str]:
    """`both` names the workflow and the command, for a page that is read away from its run."""
    kind, hosted = report.kind, report.kind == "review" or bool(report.run_url)

    def run(job: str, option: str = "") -> str:
        words = "envbot", job, report.arguments.get(job), option and f"--{option}"
        command = f"`{' '.join(filter(None, words))}`"
        workflow = f"the manual workflow's `{job}`" + (option and f" with `{option}`")
        return (
            f"run {workflow} (or {command})" if both else f"run {workflow if hosted else command}"
        )

    if report.notice:
        return
    if has_errors(report.problems):
        unknown = " This check is incomplete." if kind == "drift" else ""
        yield f"Fix the errors, then {'push' if kind == 'review' else 'run this'} again.{unknown}"
    elif tally["blocked"]:
        yield "Clear what is blocked, as its note says."
    elif tally["failed"] or tally["not run"]:
        yield "Run the apply again; it carries on where this one stopped."
    elif kind in ("review", "plan") and any(tally[label] for label in _PLANNED):
        yield "Merge to apply this." if kind == "review" else f"To apply this, {run('apply')}."
    elif kind == "sync" and report.files:
        yield (
            "Merge this to keep the live edits." if hosted else "Review the files and commit them."
        )
    if kind in ("sync", "validate"):
        return
    staying = (item for item in report.items if item.action is not Action.REMOVE)
    edited = {_label(i, kind) for i in staying if i.edited_outside or _hand_made(i)}
    if edited & {"drifted", "held", "will be held", "left alone"}:
        yield f"To keep the live edits, {run('sync')}."
        yield f"To discard them, {run('apply', 'overwrite')}."
    elif "update" in edited:
        yield f"To keep the live edits, {run('sync')} first."
    if tally["pending"] or tally["missing"]:
        yield f"To apply what is pending or missing, {run('apply')}."
    if tally["orphaned"]:
        yield f"To remove what is orphaned, {run('apply', 'prune')}."


def _hand_made(item: EnvironmentPlan) -> bool:
    return item.action is Action.ADOPT and bool(item.changes)
