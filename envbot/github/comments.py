"""The one comment that envbot keeps on a pull request, and what it records as seen."""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, get_args

from github.IssueComment import IssueComment

from envbot.core.consent import Review
from envbot.github import markers
from envbot.github.api import Api, github_errors, none_on_status, retry_write

Phase = Literal["review", "applied", "incomplete"]

_KIND = "report"
_FINGERPRINT = re.compile(r"[A-Za-z0-9_-]{16}")


@dataclass(frozen=True)
class CommentState:
    key: str
    phase: Phase
    run_url: str
    seen: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Comment:
    note: CommentState
    updated_at: datetime
    url: str
    body: str = field(repr=False)
    handle: IssueComment = field(repr=False, compare=False)


def header(note: CommentState) -> str:
    """Everything that `put_comment` puts before the text."""
    return markers.marker(_KIND, note.key, note.run_url, phase=note.phase, seen=sorted(note.seen))


def find_comment(api: Api, number: int, key: str) -> Comment | None:
    with github_errors(f"list the comments on pull request {number}", "pull-requests: write"):
        for each in api.repository.get_issue(number).get_comments():
            data = markers.read(each.body, _KIND, key)
            # Anyone can paste a marker, so the author decides.
            if data and each.user and each.user.login == api.viewer:
                return Comment(_note(key, data), each.updated_at, each.html_url, each.body, each)
    return None


def reviewed(comment: Comment | None, merged_at: datetime) -> Review:
    """Return the record of a merged pull request's review."""
    if comment is None:
        return Review()
    late = comment.note.phase == "review" and comment.updated_at > merged_at
    return Review(comment.note.seen, comment.note.phase == "applied", late)


def put_comment(
    api: Api, number: int, existing: Comment | None, note: CommentState, text: str
) -> str:
    """Creates or edits the comment, and gives its address."""
    body = header(note) + text
    known = [existing]

    def attempt() -> str:
        comment = known.pop() if known else find_comment(api, number, note.key)
        with github_errors(f"comment on pull request {number}", "pull-requests: write"):
            if comment and (url := none_on_status((404,), lambda: _edit(comment, body))):
                return url
            return api.repository.get_issue(number).create_comment(body).html_url

    return retry_write(attempt)


def _edit(comment: Comment, body: str) -> str:
    if not markers.same(comment.body, body):
        comment.handle.edit(body)
    return comment.url


def _note(key: str, data: dict[str, Any]) -> CommentState:
    match data:
        case {"v": markers.VERSION, "phase": phase, "run": str(run_url), "seen": list(seen)} if (
            phase in get_args(Phase)
        ):
            valid = (
                each for each in seen if isinstance(each, str) and _FINGERPRINT.fullmatch(each)
            )
            return CommentState(key, phase, run_url, frozenset(valid))
    return CommentState(
        key, "review", ""
    )  # newer or mangled: ours to edit, but it vouches for nothing
