"""Sync keeps one pull request that writes the live edits into the deploy branch's tip."""

from envbot.action.job import Job
from envbot.action.propose import propose
from envbot.action.publish import post_title
from envbot.github import commits
from envbot.github.proposals import Proposal
from envbot.pipeline.sync import sync as sync_files


def sync(job: Job) -> bool:
    tip = commits.tip(job.api, job.branch)
    job = job.under_settings_at(tip)
    report, files = sync_files(job.run, job.paths, job.tree_at(tip))
    title = post_title(job, "sync live edits into")
    return propose(job, Proposal("sync", job.key), title, job.signed(report, tip), files)
