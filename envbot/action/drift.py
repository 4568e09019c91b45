"""The drift issue and the sync pull request.

Both read the deploy branch's tip, so that a re-run or another branch cannot invent drift.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from envbot.action.job import Job
from envbot.action.publish import add_problem, post, post_text, publish, say
from envbot.core.plan import Report
from envbot.core.problems import EnvbotError, Problem
from envbot.github import commits, issues, sync_branch
from envbot.pipeline.plan import drift
from envbot.pipeline.sync import sync
from envbot.source.tree import Snapshot


def check_drift(job: Job) -> bool:
    tip = commits.tip(job.api, job.branch)
    report = drift(job.run, job.paths, job.tree_at(tip))
    publish(job.run, job.signed(report, tip))
    if report.failed or not post(job.run, partial(_keep_issue, job, report)):
        return False
    return not (report.has_drift and job.run.settings.fail_on_drift)


def propose_sync(job: Job) -> bool:
    tip = commits.tip(job.api, job.branch)
    tree = job.tree_at(tip)
    report, files = sync(job.run, job.paths, tree)
    report = job.signed(report, tip)
    try:  # first, so that the report cannot announce a pull request that was refused
        if not report.failed:
            _keep_pull(job, report, tip, tree, files)
    except EnvbotError as error:
        report = replace(report, problems=(*report.problems, error.problem))
    publish(job.run, report)
    return not report.failed


def _keep_issue(job: Job, report: Report) -> None:
    """The text names no commit and no run, so that a quiet night edits nothing."""
    text = post_text(job.run, report, issues.header(job.api, job.key)).text
    if job.run.settings.only:
        return  # the issue speaks of every environment, and this check did not
    if not report.has_drift:
        issues.close_issue(job.api, job.key, text)
    elif url := issues.put_issue(job.api, job.key, _title(job, "drift in"), text):
        say(job.run, f"The drift issue: {url}")
    else:
        message = "Issues are switched off here, so the report is only in the job summary."
        add_problem(job.run, Problem("issues-disabled", message, severity="notice"))


def _keep_pull(
    job: Job, report: Report, tip: str, tree: Snapshot, files: Mapping[str, bytes]
) -> None:
    if not files:
        if not job.run.settings.only:  # else what it proposes for the others may still hold
            sync_branch.withdraw(job.api, job.key)
        return
    targets = {tree.resolve(file): raw for file, raw in files.items()}
    modes = {path: tree.entries[path][0] for path in targets}
    title = _title(job, "sync live edits into")
    text = post_text(job.run, report, sync_branch.header(job.api, job.key)).text
    url = sync_branch.open_or_update(job.api, job.key, job.branch, tip, targets, modes, title, text)
    say(job.run, f"The sync pull request: {url}")


def _title(job: Job, subject: str) -> str:
    return f"envbot: {subject} {job.run.settings.comment_key or ', '.join(job.paths)}"[:200]
