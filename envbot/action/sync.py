"""Sync keeps one pull request that writes the live edits into the deploy branch's tip."""

from collections.abc import Mapping
from dataclasses import replace

from envbot.action.job import Job
from envbot.action.publish import post_text, post_title, publish, say
from envbot.core.problems import EnvbotError
from envbot.core.report import Report
from envbot.github import commits, sync_branch
from envbot.pipeline.sync import sync as sync_files
from envbot.source.tree import Snapshot


def sync(job: Job) -> bool:
    tip = commits.tip(job.api, job.branch)
    job = job.under_settings_at(tip)
    tree = job.tree_at(tip)
    report, files = sync_files(job.run, job.paths, tree)
    report = job.signed(report, tip)
    try:  # first, so that the report cannot announce a pull request that was refused
        if not report.failed:
            _keep_pull(job, report, tip, tree, files)
    except EnvbotError as error:
        report = replace(report, problems=(*report.problems, error.problem))
    publish(job.run, report)
    return not report.failed


def _keep_pull(
    job: Job, report: Report, tip: str, tree: Snapshot, files: Mapping[str, bytes]
) -> None:
    if not files:
        if not job.run.settings.only:  # else what it proposes for the others may still hold
            sync_branch.withdraw(job.api, job.key)
        return
    targets = {tree.resolve(file): raw for file, raw in files.items()}
    modes = {path: tree.entries[path][0] for path in targets}
    title = post_title(job, "sync live edits into")
    text = post_text(job.run, report, sync_branch.header(job.api, job.key)).text
    url = sync_branch.open_or_update(job.api, job.key, job.branch, tip, targets, modes, title, text)
    say(job.run, f"The sync pull request: {url}")
