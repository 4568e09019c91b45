"""Suggesting finds what agents keep installing, and drafts it into the declarations."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from envbot.core.codes import PACKAGE_FINDINGS
from envbot.core.model import BLANK, Entry
from envbot.core.plan import Action
from envbot.core.policy import binding, violations_of
from envbot.core.problems import Problem
from envbot.core.report import Report
from envbot.core.rules import Rule
from envbot.core.suggestions import Installed, Suggestion, is_declared, recurring, with_packages
from envbot.pipeline.decide import compare
from envbot.pipeline.installed import installed_by, installed_by_script
from envbot.pipeline.load import load_changeset
from envbot.pipeline.packages import finding_codes
from envbot.pipeline.plan import LiveAccount, LivePlan
from envbot.pipeline.run import Run
from envbot.providers import TRAITS
from envbot.providers.errors import ProviderError
from envbot.providers.transcripts import Transcripts, read_transcripts
from envbot.source.tree import Tree
from envbot.writeback.additions import add_packages
from envbot.writeback.screen import SecretScreen

MOST_SUGGESTIONS = 200


def suggest(
    run: Run, paths: Sequence[str], tree: Tree, declined: Collection[str] = ()
) -> tuple[Report, dict[str, bytes]]:
    """Return the report and the new content of each file. Nothing is written here."""
    changeset = load_changeset(run, paths, tree, tree, "none")
    plan = compare(run, changeset)
    problems = [*plan.problems, *plan.account_problems]
    found: list[Suggestion] = []
    for account, entries in _our_environments(plan).items():
        try:
            transcripts = read_transcripts(account.client, entries.keys(), run.settings.days)
        except ProviderError as error:
            problems.append(error.problem)
            continue
        problems += _gaps(transcripts, next(iter(entries.values())).place)
        found += _suggestions(run, entries, transcripts)
    found = [each for each in found if each.id not in declined]
    found.sort(key=lambda each: -each.sessions)
    if len(found) > MOST_SUGGESTIONS:
        message = f"Only the {MOST_SUGGESTIONS} most frequent of {len(found):,} finds are shown."
        problems.append(Problem("suggest-limit", message, "Settle these first.", "notice"))
    judged = _with_package_findings(run, [_judged(run, each) for each in found[:MOST_SUGGESTIONS]])
    judged, files = add_packages(changeset.head, judged, run.load_options, run.masker)
    return Report("suggest", tuple(problems), files=tuple(files), suggestions=tuple(judged)), files


def _our_environments(plan: LivePlan) -> dict[LiveAccount, dict[str, Entry]]:
    """Return the entries that are applied and can take packages, by account and live id."""
    entries: dict[LiveAccount, dict[str, Entry]] = defaultdict(dict)
    for step in plan.steps:
        item = step.item
        is_ours = item.action in (Action.NONE, Action.UPDATE)
        if is_ours and step.account and item.entry and item.live and item.target.type == "cloud":
            entries[step.account][item.live.id] = item.entry
    return entries


def _gaps(transcripts: Transcripts, place: str) -> Iterator[Problem]:
    if transcripts.capped:
        message = f"On {place}, not all sessions were read to their end, so counts may be low."
        remedy = "Narrow it with `days` or `only`."
        yield Problem("suggest-limit", message, remedy, "notice")
    if transcripts.unread:
        message = f"On {place}, {transcripts.unread:,} of the sessions could not be read."
        yield Problem("sessions-unread", message, "They may have been deleted.", "notice")


def _suggestions(
    run: Run, entries: dict[str, Entry], transcripts: Transcripts
) -> Iterator[Suggestion]:
    """Give what recurs in each environment, is not declared, and is safe to show."""
    sessions: dict[str, list[set[Installed]]] = defaultdict(list)
    for transcript in transcripts.sessions:
        sessions[transcript.environment_id].append(set(installed_by(transcript.calls)))
    screen = SecretScreen(run.masker)
    for id, its_sessions in sessions.items():
        entry = entries[id]
        found = recurring(entry, its_sessions, run.settings.min_sessions)
        scripts = entry.spec.scripts.values() if found else ()
        by_scripts = recurring(entry, [installed_by_script(script) for script in scripts], 1)
        declared = with_packages(entry.spec, by_scripts)
        for each in found:
            if not is_declared(declared, each) and screen.may_show(each.item):
                yield each


def _judged(run: Run, suggestion: Suggestion) -> Suggestion:
    """Return the suggestion with what keeps it out of its entry, if anything does."""
    spec, traits = suggestion.entry.spec, TRAITS[suggestion.entry.provider]
    if not suggestion.package:
        return suggestion.stopped_by("no-list", has_script=bool(traits.script_bytes))
    if suggestion.manager not in traits.managers:
        return suggestion.stopped_by("no-manager", has_script=bool(traits.script_bytes))
    if spec.network == "limited" and not spec.allow_package_managers:
        return suggestion.stopped_by("network-closed")
    alone = with_packages(BLANK, [suggestion])
    for rule in _rules(run, suggestion):
        if any(each.manager for each in binding(violations_of(alone, rule))):
            return suggestion.stopped_by("needs-pin", rule=rule.name)
    return suggestion


def _rules(run: Run, suggestion: Suggestion) -> list[Rule]:
    entry = suggestion.entry
    return [rule for rule in run.rules if rule.covers(entry.file, entry.name, entry.place)]


def _with_package_findings(run: Run, suggestions: Sequence[Suggestion]) -> list[Suggestion]:
    """Stop each package that the package check would object to, where that is switched on."""
    asked = {}
    for number, each in enumerate(suggestions):
        denied = {code for rule in _rules(run, each) for code in rule.deny}
        is_checked = run.settings.check_packages or not denied.isdisjoint(PACKAGE_FINDINGS)
        if is_checked and not each.obstacle:
            asked[number] = each.manager, each.package, each.version
    answers = finding_codes(run, asked.values())
    results = list(suggestions)
    for number, package in asked.items():
        codes = answers[package]
        if codes is None:
            results[number] = results[number].stopped_by("unchecked")
        elif codes:
            results[number] = results[number].stopped_by(
                "package-finding", codes=sorted(set(codes))
            )
    return results
