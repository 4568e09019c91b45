"""The review shows what merging a pull request would do, and records what it showed."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from envbot.action.job import Job
from envbot.action.publish import post, post_text, publish
from envbot.core.consent import Consent, fingerprints_shown
from envbot.core.pairing import offline_plan
from envbot.core.plan import EnvironmentPlan
from envbot.core.problems import EnvbotError, Problem
from envbot.core.report import Report, report_of
from envbot.github import comments, pulls
from envbot.pipeline import load
from envbot.pipeline.fetch import fetch, resolve_account
from envbot.pipeline.load import Changeset, load_changeset
from envbot.pipeline.plan import decide, make_plan
from envbot.pipeline.run import Run
from envbot.providers.account import Account, review_may_use

_EXCUSED = ("missing-credential", "untrusted-address")  # no fault of the declaration
_MOST_FINGERPRINTS = 1_500  # under half of a comment; an edit beyond them is held


def review(job: Job) -> bool:
    assert job.event.pull
    sides = pulls.comparison(job.api, job.event)
    trees = job.tree_at(sides.head), job.tree_at(sides.base)
    changeset = load_changeset(job.run, job.paths, *trees, checks="all")
    if job.event.from_fork:
        report = _offline(job.run, changeset, "A fork's pull request gets no provider credential.")
    elif not sides.merged:
        reason = "The branch is behind its base and has no test merge. Bring it up to date."
        report = _offline(job.run, changeset, reason)
    else:
        report = _against_live(job.run, changeset)
    report = job.signed(report, job.event.pull.head_sha)
    in_summary = publish(job.run, report)
    if job.event.from_fork or not sides.current:
        return not report.failed
    # A run without secrets, such as Dependabot's, usually has no right to comment either.
    secretless = bool(report.not_compared) or not changeset.valid
    comment = partial(_comment, job, job.event.pull.number, report, in_summary)
    return post(job.run, comment, "notice" if secretless else "error") and not report.failed


def validate(job: Job) -> bool:
    """Validation alone. The base tells a deleted file from a wrong path."""
    head, base = job.event.sha, job.event.before
    if job.event.pull:
        sides = pulls.comparison(job.api, job.event)
        head, base = sides.head, sides.base
    report = load.validate(job.run, job.paths, job.tree_at(head), job.base_at(base))
    publish(job.run, job.signed(report, job.event.sha))
    return not report.failed


def _offline(run: Run, changeset: Changeset, reason: str) -> Report:
    if not changeset.valid:
        return changeset.report("review")
    items = tuple(offline_plan(changeset.pairing, run.settings.on_remove))
    return replace(changeset.report("review"), items=items, not_compared=reason)


def _against_live(run: Run, changeset: Changeset) -> Report:
    accounts = fetch(run, changeset, partial(_connect_warily, changeset))
    plan = make_plan(run, changeset, accounts)
    excuses = [problem for problem in plan.account_problems if problem.code in _EXCUSED]
    if excuses and excuses == list(plan.account_problems) and not plan.accounts:
        return _offline(run, changeset, " ".join(excuse.text for excuse in excuses))
    plan = decide(run, plan, Consent(merge=True, seen=fingerprints_shown(plan.items)))
    problems = []
    for problem in plan.account_problems:
        problems.append(replace(problem, severity="warning") if problem in excuses else problem)
    return report_of(replace(plan, account_problems=tuple(problems)), "review")


def _connect_warily(
    changeset: Changeset, run: Run, provider: str, settings: Mapping[str, str]
) -> Account:
    documents = changeset.base.documents.values() if changeset.base else ()
    merged = [each.providers[provider] for each in documents if provider in each.providers]
    if not review_may_use(provider, settings, merged, run.env):
        raise EnvbotError(
            Problem(
                "untrusted-address",
                f"This pull request gives `{provider}` a new address, which gets no credential "
                "before it is merged.",
                "To compare with live state there, set the address in the workflow's `env`.",
            )
        )
    return resolve_account(run, provider, settings)


def _comment(
    job: Job, number: int, report: Report, in_summary: tuple[EnvironmentPlan, ...]
) -> None:
    existing = comments.find_comment(job.api, number, job.key)
    if existing.note.phase != "review" if existing else not report.has_news:
        return  # merged in the meantime, or nothing to say
    candidates = frozenset(sorted(fingerprints_shown(report.items))[:_MOST_FINGERPRINTS])
    note = comments.CommentState(job.key, "review", job.event.run_url, candidates)
    rendered = post_text(job.run, report, comments.header(note))
    seen = candidates & fingerprints_shown((*in_summary, *rendered.shown))
    comments.put_comment(job.api, number, existing, replace(note, seen=seen), rendered.text)
