"""The drift check keeps one issue open while live state differs from the declarations.

It reads the deploy branch's tip, so that a re-run or another branch cannot invent drift.
"""

from functools import partial

from envbot.action.job import Job
from envbot.action.publish import add_problem, post, post_text, post_title, publish, say
from envbot.core.problems import Problem
from envbot.core.report import Report
from envbot.github import commits, issues
from envbot.pipeline.decide import check_drift


def drift(job: Job) -> bool:
    tip = commits.tip(job.api, job.branch)
    report = check_drift(job.run, job.paths, job.tree_at(tip))
    publish(job.run, job.signed(report, tip))
    if report.failed or not post(job.run, partial(_keep_issue, job, report)):
        return False
    return not (report.has_drift and job.run.settings.fail_on_drift)


def _keep_issue(job: Job, report: Report) -> None:
    """Open, edit or close the issue. It names no commit or run, so a quiet night edits nothing."""
    if job.run.settings.only:
        return  # the issue speaks of every environment, and this check did not
    text = post_text(job.run, report, issues.header(job.api, job.key)).text
    if not report.has_drift:
        issues.close_issue(job.api, job.key, text)
    elif url := issues.put_issue(job.api, job.key, post_title(job, "drift in"), text):
        say(job.run, f"The drift issue: {url}")
    else:
        message = "Issues are switched off here, so the report is only in the job summary."
        add_problem(job.run, Problem("issues-disabled", message, severity="notice"))
