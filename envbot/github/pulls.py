"""Which two commits a review compares, and which pull request a push came from."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cache

from github.PullRequest import PullRequest

from envbot.github.api import Api, github_errors, none_on_status, poll
from envbot.github.event import Event, PullEvent

_READ = "pull-requests: read"
_NUMBER = re.compile(r"(?:\(|^Merge pull request )#([0-9]{1,9})\b")


@dataclass(frozen=True)
class Comparison:
    base: str
    head: str
    merged: bool  # `head` is what merging would give
    current: bool  # the pull request is still open, at this run's commit


@dataclass(frozen=True)
class MergedPull:
    number: int
    merged_at: datetime


def comparison(api: Api, event: Event) -> Comparison:
    """The test merge against its first parent: the event's own base commit can be stale."""
    wanted = event.pull
    if wanted is None:
        raise ValueError("The event has no pull request.")
    pull = _read(api, wanted.number)
    if event.name != "pull_request_target":
        merge = _test_merge(api, event.sha, wanted)
    else:  # GITHUB_SHA is the default branch, and the test merge may not be made yet
        merge = None
        unread = [pull]

        def settled() -> bool | None:
            nonlocal pull, merge
            pull = unread.pop() if unread else _read(api, wanted.number)
            merge = _test_merge(api, pull.merge_commit_sha, wanted)
            return True if merge or pull.mergeable is False or not _current(pull, wanted) else None

        poll(settled, attempts=4)
    current = _current(pull, wanted)
    if merge:
        return Comparison(*merge, merged=True, current=current)
    with github_errors("find the merge base", "contents: read"):
        base = wanted.base_ref if current else wanted.base_sha
        both = api.repository.compare(base, wanted.head_sha, comparison_commits_per_page=1)
        return Comparison(both.merge_base_commit.sha, wanted.head_sha, both.behind_by == 0, current)


def merged_pull(api: Api, sha: str, branch: str, patient: bool) -> MergedPull | None:
    """GitHub's index lags behind a merge; `patient` gives it a minute."""

    def accept(pull: PullRequest) -> MergedPull | None:
        if pull.merged_at and pull.merge_commit_sha == sha and pull.base.ref == branch:
            return MergedPull(pull.number, pull.merged_at)
        return None

    @cache
    def named() -> int | None:
        with github_errors(f"read the commit `{sha[:7]}`", "contents: read"):
            subject = api.repository.get_git_commit(sha).message.partition("\n")[0]
        numbers = _NUMBER.findall(subject)
        return int(numbers[-1]) if numbers else None

    def look() -> MergedPull | None:
        with github_errors("find the merged pull request", _READ):
            if found := next(
                filter(None, map(accept, api.repository.get_commit(sha).get_pulls())), None
            ):
                return found
            number = named()
            return none_on_status((404,), lambda: accept(_read(api, number))) if number else None

    return poll(look, attempts=6 if patient else 1)


def _read(api: Api, number: int) -> PullRequest:
    with github_errors(f"read pull request {number}", _READ):
        pull = api.repository.get_pull(number)
        pull.complete()
        return pull


def _current(pull: PullRequest, wanted: PullEvent) -> bool:
    with github_errors(f"read pull request {wanted.number}", _READ):
        return pull.head.sha == wanted.head_sha and pull.state == "open"


def _test_merge(api: Api, sha: str | None, wanted: PullEvent) -> tuple[str, str] | None:
    """Its first parent and itself, if `sha` merges the event's head."""
    if not sha:
        return None
    with github_errors("read the test merge", "contents: read"):
        commit = none_on_status((404, 422), lambda: api.repository.get_git_commit(sha))
        parents = [parent.sha for parent in commit.parents] if commit else []
    return (parents[0], sha) if parents[1:] == [wanted.head_sha] else None
