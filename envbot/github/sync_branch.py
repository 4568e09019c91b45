"""The branch and the one pull request through which sync proposes live edits."""

import base64
import hashlib
import re
from collections.abc import Mapping

from github import GithubException, InputGitTreeElement
from github.GitCommit import GitCommit
from github.PullRequest import PullRequest

from envbot.core.problems import EnvbotError, Problem
from envbot.github import commits, markers
from envbot.github.api import Api, github_errors, none_on_status, retry_write
from envbot.source.tree import blob_id

_KIND = "sync"
_TRAILER = "Envbot-Tree"
_PLAIN_FILE = "100644"


def branch_name(key: str) -> str:
    slug = "-".join(re.findall(r"[a-z0-9]+", key.lower()))[:40].rstrip("-")
    if slug != key or not slug:  # two keys must never share a branch
        slug = f"{slug}-{hashlib.sha256(key.encode()).hexdigest()[:8]}".lstrip("-")
    return f"envbot/sync-{slug}"


def header(api: Api, key: str) -> str:
    """Everything that goes before the text."""
    return markers.marker(_KIND, key, api.event.run_url)


def open_or_update(
    api: Api,
    key: str,
    branch: str,
    base_sha: str,
    files: Mapping[str, bytes],
    modes: Mapping[str, str],
    title: str,
    text: str,
) -> str:
    """Offers `files` to `branch` as one commit on `base_sha`; gives the pull request's address."""
    name = branch_name(key)
    body = header(api, key) + text
    wanted = {path: (modes.get(path, _PLAIN_FILE), data) for path, data in files.items()}

    def attempt() -> str:
        pulls = _pulls(api, name, "all")
        _push(api, name, base_sha, wanted, title, pulls)
        with github_errors("write the sync pull request", "pull-requests: write"):
            pull = next((each for each in pulls if each.state == "open"), None)
            if pull is None:
                return _open(api, name, branch, title, body)
            # One that a person opened from this branch keeps their words.
            ours = markers.read(pull.body, _KIND, key)
            if ours and (pull.title != title or not markers.same(pull.body, body)):
                pull.edit(title=title, body=body)
            return pull.html_url

    return retry_write(attempt)


def withdraw(api: Api, key: str) -> None:
    """Closes the pull request once nothing is left to sync, unless a person has added to it."""

    def attempt() -> None:
        for pull in _pulls(api, branch_name(key), "open"):
            with github_errors("read the sync branch", "contents: read"):
                ours = _ours(api.repository.get_git_commit(pull.head.sha))
            if ours:
                with github_errors("close the sync pull request", "pull-requests: write"):
                    pull.edit(state="closed")

    retry_write(attempt)


def _pulls(api: Api, name: str, state: str) -> list[PullRequest]:
    owner = api.event.repository.partition("/")[0]
    with github_errors("list the sync pull requests", "pull-requests: write"):
        return list(api.repository.get_pulls(state=state, head=f"{owner}:{name}"))


def _push(
    api: Api,
    name: str,
    base_sha: str,
    wanted: Mapping[str, tuple[str, bytes]],
    title: str,
    pulls: list[PullRequest],
) -> None:
    with github_errors(f"write the branch `{name}`", "contents: write"):
        ref = api.repository.get_git_ref(f"heads/{name}")
        old = none_on_status((404,), lambda: ref.object.sha)
        if old is None:
            api.repository.create_git_ref(
                f"refs/heads/{name}", _commit(api, base_sha, wanted, title)
            )
            return
        commit = api.repository.get_git_commit(old)
        if _ours(commit):
            if _holds(api, commit, base_sha, wanted):
                return
        elif not any(pull.merged_at and pull.head.sha == old for pull in pulls):
            raise _edited(name)
        new = _commit(api, base_sha, wanted, title)
        # The API has no conditional move, so the gap for a person's push is kept to one request.
        if commits.tip(api, name) != old:
            raise _edited(name)
        ref.edit(new, force=True)


def _commit(api: Api, base_sha: str, wanted: Mapping[str, tuple[str, bytes]], title: str) -> str:
    base = api.repository.get_git_commit(base_sha)
    entries = []
    for path, (mode, data) in wanted.items():
        blob = api.repository.create_git_blob(base64.b64encode(data).decode(), "base64")
        entries.append(InputGitTreeElement(path, mode, "blob", sha=blob.sha))
    tree = api.repository.create_git_tree(entries, base.tree)
    return api.repository.create_git_commit(f"{title}\n\n{_TRAILER}: {tree.sha}", tree, [base]).sha


def _ours(commit: GitCommit) -> bool:
    """An amended or squashed commit can keep the message and the author, but not the tree."""
    return f"{_TRAILER}: {commit.tree.sha}" in commit.message.splitlines()


def _holds(
    api: Api, commit: GitCommit, base_sha: str, wanted: Mapping[str, tuple[str, bytes]]
) -> bool:
    if [parent.sha for parent in commit.parents] != [base_sha]:
        return False
    changed = {path: (mode, blob_id(data)) for path, (mode, data) in wanted.items()}
    base = commits.files(api, base_sha, wanted) or {}
    return commits.files(api, commit.sha, wanted) == base | changed


def _open(api: Api, name: str, base: str, title: str, body: str) -> str:
    try:
        return api.repository.create_pull(base, name, title=title, body=body).html_url
    except GithubException as error:
        if "not permitted to create" not in str(error.data):
            raise
        link = f"{api.event.server_url}/{api.event.repository}/compare/{base}...{name}"
        raise EnvbotError(
            Problem(
                "sync-not-permitted",
                f"The branch `{name}` is ready, but workflows may not open pull requests here.",
                'Turn on "Allow GitHub Actions to create and approve pull requests" under '
                f"Settings > Actions > General, or open it yourself: {link}",
            )
        ) from error


def _edited(name: str) -> EnvbotError:
    return EnvbotError(
        Problem(
            "sync-branch-edited",
            f"The branch `{name}` has commits that envbot did not make, so it was left alone.",
            "Merge its pull request or delete the branch, then run sync again.",
        )
    )
