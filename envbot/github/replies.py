"""This module knows what GitHub's replies must look like, and how they say "slow down".

PyGithub takes an empty reply for an empty list, and a missing field for None. Every reply is
checked here first, so that callers can rely on the fields below, and so that an exception in
their code is known to be a bug of ours.
"""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs, urlsplit

from github.Requester import Requester

LONGEST_WAIT = 60
PASSING = (408, 429, *range(500, 600))

# A shape is a type, a pattern for a string, `[shape]` for a list, or a dict of required fields.
_SHA = re.compile(r"[0-9a-f]{40,64}")
_POINTER = {"sha": _SHA}
_TREE_ENTRY = {"path": str, "mode": str, "type": str, "sha": _SHA}
_GIT_COMMIT = {"sha": _SHA, "message": str, "tree": _POINTER, "parents": [_POINTER]}
_COMMIT = {"sha": _SHA, "commit": {"message": str}, "parents": [_POINTER]}
_ISSUE = {"number": int, "state": str, "title": str, "html_url": re.compile(r".+/.+/.+")}
_PULL = _ISSUE | {"head": {"sha": _SHA, "ref": str}, "base": {"sha": _SHA, "ref": str}}
_COMMENT = {"id": int, "html_url": str, "created_at": str, "updated_at": str}
_COMPARISON = {
    "merge_base_commit": _POINTER,
    "status": str,
    "ahead_by": int,
    "behind_by": int,
    "commits": [_COMMIT],
}
_SHAPES: dict[str, Any] = {
    r"GET ": {"default_branch": str},
    r"GET /git/blobs/\w+": {"content": str},
    r"POST /git/blobs": _POINTER,
    r"GET /git/trees/.+": {"tree": [_TREE_ENTRY], "truncated": bool},
    r"POST /git/trees": _POINTER,
    r"\w+ /git/commits(/\w+)?": _GIT_COMMIT,
    r"\w+ /git/refs?(/.+)?": {"object": _POINTER},
    r"GET /compare/.+": _COMPARISON,
    r"GET /commits/\w+": _COMMIT,
    r"GET (/pulls/\d+)?/commits": [_COMMIT],
    r"GET (/commits/\w+)?/pulls": [_PULL],
    r"GET /pulls/\d+/files": [{"filename": str, "status": str}],
    r"GET /pulls/\d+/reviews": [{"state": str}],
    r"\w+ /pulls(/\d+)?": _PULL,
    r"GET /issues": [_ISSUE],
    r"GET /issues/\d+/comments": [_COMMENT],
    r"\w+ /issues(/\d+)?": _ISSUE,
    r"(GET|POST|PATCH) /issues/(\d+/comments|comments/\d+)": _COMMENT,
    r"(POST|DELETE) /issues/\d+/labels(/.+)?": [{"name": str}],
}
# GitHub's own links name a repository by its id.
_IN_REPOSITORY = re.compile(r"/(?:repos/[^/]+/[^/]+|repositories/\d+)(.*)")


def flaw(method: str, url: str, status: int, body: bytes) -> str | None:
    """Return what is wrong with a reply that is no refusal, or None if it can be used."""
    address = urlsplit(url)
    inside = _IN_REPOSITORY.search(address.path)
    route = f"{method} {inside[1] if inside else address.path}"
    if status == 301 or (status == 302 and route.startswith("GET /tarball/")):
        return None  # these are followed
    if status == 204 and method == "DELETE":
        return None
    if status not in (200, 201):
        return f"it answered with status {status}"
    try:
        data = json.loads(body)
    except (ValueError, RecursionError):
        return "its answer is not JSON" if body.strip() else "its answer is empty"
    if not _fits(data, _shape_of(route, is_paged="per_page" in parse_qs(address.query))):
        return "its answer is not what was asked for"
    return None


def is_quota_spent(status: int, headers: Mapping[str, str], message: str) -> bool:
    """Return whether the hour's requests are used up, so that asking again is forbidden."""
    if headers.get("x-ratelimit-remaining") == "0":  # GraphQL says it with status 200
        return status in (403, 429) or "rate limit" in message
    return Requester.isPrimaryRateLimitError(message)


def wait_asked(status: int, headers: Mapping[str, str], message: str) -> int | None:
    """Return the seconds to wait before asking again, or None if that would not help."""
    if status < 400 or is_quota_spent(status, headers, message):
        return None
    if "retry-after" in headers:
        asked = headers["retry-after"]
        is_seconds = re.fullmatch(r"[0-9]{1,9}", asked)  # it may also be a date
        return min(int(asked), LONGEST_WAIT) if is_seconds else LONGEST_WAIT
    if Requester.isSecondaryRateLimitError(message):
        return LONGEST_WAIT
    return 0 if status in PASSING else None


def message_in(data: object) -> str:
    """Return GitHub's own words from the body of a refusal, on one line."""
    if not isinstance(data, dict):
        return ""
    parts = [data.get("message")]
    if isinstance(data.get("errors"), list):
        for error in data["errors"]:
            parts.append(error.get("message") if isinstance(error, dict) else error)
    text = ": ".join(str(part) for part in parts if part)
    return " ".join(text.split())


def _shape_of(route: str, is_paged: bool) -> Any:
    for pattern, shape in _SHAPES.items():
        if re.fullmatch(pattern, route):
            return shape
    return [dict] if is_paged else dict | list


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
    if isinstance(shape, dict):
        if not isinstance(value, dict):
            return False
        return all(_fits(value.get(name), inner) for name, inner in shape.items())
    if isinstance(shape, re.Pattern):
        return isinstance(value, str) and shape.fullmatch(value) is not None
    return isinstance(value, shape)
