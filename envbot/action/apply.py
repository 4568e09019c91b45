"""Applying the deploy branch: after a merge, after a direct push, or on demand."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from envbot.action.job import Job
from envbot.action.publish import post, post_text, publish
from envbot.core import gate
from envbot.core.consent import Consent, Review, approved_states
from envbot.core.plan import Outcome
from envbot.core.problems import EnvbotError, Problem
from envbot.core.report import Report, report_of
from envbot.declaration.load import load
from envbot.github import comments, commits, pulls
from envbot.pipeline.apply import apply as apply_plan
from envbot.pipeline.fetch import fetch
from envbot.pipeline.load import load_changeset
from envbot.pipeline.plan import LivePlan, decide, make_plan
from envbot.source.tree import Tree

_LOOK_BACK = 10  # commits


@dataclass(frozen=True)
class _Review:
    """The merged pull request, as far as it was found."""

    number: int | None = None
    comment: comments.Comment | None = None
    record: Review = field(default_factory=Review)
    failure: Problem | None = None


def apply(job: Job) -> bool:
    run, event = job.run, job.event
    tree = job.tree_at(event.sha)
    if notice := _superseded(job, tree):
        publish(run, job.signed(Report("apply", notice=notice), event.sha))
        return True
    merge = event.name == "push"
    changeset = load_changeset(run, job.paths, tree, job.base_at(event.before) if merge else tree)
    review = _find_review(job, event.sha) if merge else _Review()
    plan = make_plan(run, changeset, fetch(run, changeset))
    consent = Consent(merge, run.settings.overwrite, approved_states(review.record, ()))
    earlier: list[Review] = []
    if merge and _would_hold(plan, consent):
        earlier = _earlier_reviews(job)
        consent = replace(consent, seen=approved_states(review.record, earlier))
    if merge and _would_hold(plan, consent) and review.number is None:
        review = _find_review(job, event.sha, patient=True)
        consent = replace(consent, seen=approved_states(review.record, earlier))
        plan = make_plan(run, changeset, fetch(run, changeset))  # that may have taken a minute
    plan = apply_plan(run, decide(run, plan, consent), consent)
    report = job.signed(report_of(plan, "apply"), event.sha)
    if review.failure:
        report = replace(report, problems=(*report.problems, review.failure))
    publish(run, report)
    return post(run, partial(_comment, job, review, report)) and not report.failed


def _superseded(job: Job, tree: Tree) -> str:
    """A re-run or a slow start must not undo what a later commit declares."""

    def declared(source: Tree) -> tuple[dict[str, Any], frozenset[str]]:
        found = load(source, job.paths, job.run.load_options)
        return {file: document.data for file, document in found.documents.items()}, found.broken

    tip = commits.tip(job.api, job.branch)
    if tip == job.event.sha or declared(job.tree_at(tip)) == declared(tree):
        return ""
    return f"superseded by the declarations at `{tip[:7]}`; nothing was written"


def _would_hold(plan: LivePlan, consent: Consent) -> bool:
    return any(gate.decide_step(item, consent).outcome is Outcome.HELD for item in plan.items)


def _earlier_reviews(job: Job) -> list[Review]:
    """Return the reviews of the latest merges, whose runs may have been superseded or lost."""
    reviews = []
    sha: str | None = job.event.sha
    with suppress(EnvbotError):  # then it stays held
        for _ in range(_LOOK_BACK):
            if not (sha := sha and commits.parent(job.api, sha)):
                break
            reviews.append(_find_review(job, sha).record)
    return reviews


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
    note = comments.CommentState(job.key, phase, job.event.run_url, review.record.shown)
    text = post_text(job.run, report, comments.header(note)).text
    comments.put_comment(job.api, review.number, review.comment, note, text)
