"""Suggest keeps one pull request that declares what agents keep installing."""

from envbot.action.job import Job
from envbot.action.propose import propose
from envbot.action.publish import post_title
from envbot.github import commits, proposals
from envbot.github.proposals import Proposal


def suggest(job: Job) -> bool:
    from envbot.pipeline.suggest import suggest as draft  # no other job needs the sessions' shell

    tip = commits.tip(job.api, job.branch)
    job = job.under_settings_at(tip)
    report, files = draft(job.run, job.paths, job.tree_at(tip), _declined(job))
    drafted = sorted(each.id for each in report.suggestions if not each.obstacle)
    proposal = Proposal("suggest", job.key, {"packages": drafted})
    title = post_title(job, "declare what agents keep installing, in")
    return propose(job, proposal, title, job.signed(report, tip), files)


def _declined(job: Job) -> set[str]:
    """Return the ids of the suggestions whose pull request a person closed."""
    declined: set[str] = set()
    for marker in proposals.closed_unmerged(job.api, Proposal("suggest", job.key)):
        if isinstance(marker.get("packages"), list):
            declined.update(map(str, marker["packages"]))
    return declined
