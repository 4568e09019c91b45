"""Applying the deploy branch: after a merge, after a direct push, or on demand."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from envbot.action.job import Job
from envbot.action.publish import post, post_text, publish
from envbot.core.gate import Consent, judge
from envbot.core.plan import Outcome, Report
from envbot.core.problems import EnvbotError, Problem
from envbot.declaration.load import load
from envbot.github import comments, commits, pulls
from envbot.pipeline.apply import apply
from envbot.pipeline.fetch import Survey
from envbot.pipeline.load import load_changeset
from envbot.pipeline.plan import plan
from envbot.source.tree import Tree

_LOOK_BACK = 10  # commits


@dataclass(frozen=True)
class _Review:
    """The merged pull request, as far as it was found."""

    number: int | None = None
    comment: comments.Comment | None = None
    seen: frozenset[str] = frozenset()
    failure: Problem | None = None


def deploy(job: Job) -> bool:
    run, event = job.run, job.event
    tree = job.tree_at(event.sha)
    if notice := _superseded(job, tree):
        publish(run, job.signed(Report("apply", notice=notice), event.sha))
        return True
    merge = event.name == "push"
    changeset = load_changeset(run, job.paths, tree, job.base_at(event.before) if merge else tree)
    review = _find_review(job, event.sha) if merge else _Review()
    report, found = plan(run, changeset, "apply")
    consent = Consent(merge, run.settings.overwrite, review.seen)
    if merge and _would_hold(found, consent):
        consent = replace(consent, seen=review.seen | _earlier_consent(job))
    if merge and _would_hold(found, consent) and review.number is None:
        review = _find_review(job, event.sha, patient=True)
        consent = replace(consent, seen={*consent.seen, *review.seen})
        report, found = plan(run, changeset, "apply")  # that may have taken a minute
    report = job.signed(apply(run, report, found, consent), event.sha)
    if review.failure:
        report = replace(report, problems=(*report.problems, review.failure))
    publish(run, report)
    return post(run, partial(_comment, job, review, report)) and not report.failed


def _superseded(job: Job, tree: Tree) -> str:
    """A re-run or a slow start must not undo what a later commit declares."""

    def declared(source: Tree) -> tuple[dict[str, Any], frozenset[str]]:
        found = load(source, job.paths, job.run.context)
        return {file: document.data for file, document in found.documents.items()}, found.broken

    tip = commits.tip(job.api, job.branch)
    if tip == job.event.sha or declared(job.tree_at(tip)) == declared(tree):
        return ""
    return f"superseded by the declarations at `{tip[:7]}`; nothing was written"


def _would_hold(found: Survey, consent: Consent) -> bool:
    return any(not i.outcome and judge(i, consent).outcome is Outcome.HELD for i in found.items)


def _earlier_consent(job: Job) -> frozenset[str]:
    """What the latest merges agreed to, where their runs were superseded, cancelled or failed."""
    seen: frozenset[str] = frozenset()
    sha: str | None = job.event.sha
    with suppress(EnvbotError):  # then it stays held
        for _ in range(_LOOK_BACK):
            if not (sha := sha and commits.parent(job.api, sha)):
                break
            review = _find_review(job, sha)
            if review.comment and review.comment.note.phase != "applied":
                seen |= review.seen
    return seen


def _find_review(job: Job, sha: str, *, patient: bool = False) -> _Review:
    """Without it, all that needs no witness is still applied."""
    try:
        pull = pulls.merged_pull(job.api, sha, job.branch, patient)
        if pull is None:
            return _Review()
        comment = comments.find_comment(job.api, pull.number, job.key)
    except EnvbotError as error:
        return _Review(failure=error.problem)
    return _Review(pull.number, comment, comments.reviewed(comment, pull.merged_at))


def _comment(job: Job, review: _Review, report: Report) -> None:
    if review.number is None and not review.failure and job.event.name == "push":
        review = _find_review(job, job.event.sha)  # GitHub's index may have caught up by now
    if review.number is None:
        return
    settled = review.comment is None or review.comment.note.phase == "applied"
    if settled and not report.has_news:
        return  # nothing to say, or a re-run that would wipe the record of what was done
    phase: comments.Phase = "incomplete" if report.failed else "applied"
    note = comments.CommentState(job.key, phase, job.event.run_url, review.seen)
    text = post_text(job.run, report, comments.header(note)).text
    comments.put_comment(job.api, review.number, review.comment, note, text)
