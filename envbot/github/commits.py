"""Reading commits through the API, which needs no history in the checkout."""

import base64
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from github.GitTree import GitTree

from envbot.core.problems import EnvbotError, Problem
from envbot.github.api import Api, github_errors, none_on_status

Files = dict[str, tuple[str, str]]  # path: (mode, blob sha)

_READ = "contents: read"


def default_branch(api: Api) -> str:
    with github_errors("name the default branch", _READ):
        if name := api.event.default_branch or api.repository.default_branch:
            return name
        raise ValueError("The reply is not a repository.")


def tip(api: Api, branch: str) -> str:
    with github_errors(f"read the branch `{branch}`", _READ):
        return api.repository.get_git_ref(f"heads/{branch}").object.sha


def parent(api: Api, sha: str) -> str | None:
    """The first parent: the branch as it was before."""
    with github_errors(f"read the commit `{sha[:7]}`", _READ):
        return next((each.sha for each in api.repository.get_git_commit(sha).parents), None)


def files(api: Api, sha: str, folders: Iterable[str]) -> Files | None:
    """A commit's files, or None if GitHub does not know the commit.

    Of a repository too large for one reply, only those under `folders` and in the folders on the
    way there. A file's own path serves too, and costs less than its folder.
    """
    with github_errors(f"list the files of `{sha[:7]}`", _READ):
        tree = none_on_status((404, 422), lambda: api.repository.get_git_tree(sha, recursive=True))
        if tree is None:
            return None
        root = PurePosixPath()
        if tree.truncated:
            return dict(_descend(api, sha, root, [PurePosixPath(each) for each in folders]))
        return dict(_blobs(tree, root))


def blob(api: Api, sha: str) -> bytes:
    with github_errors(f"read the file with the hash `{sha[:7]}`", _READ):
        return base64.b64decode(api.repository.get_git_blob(sha).content)


def _descend(
    api: Api, sha: str, here: PurePosixPath, wanted: list[PurePosixPath]
) -> Iterator[tuple[str, tuple[str, str]]]:
    level = api.repository.get_git_tree(sha)
    if level.truncated:  # a file left out would look like a removal
        raise EnvbotError(
            Problem(
                "github-error",
                f"The folder `{here}` has more entries than GitHub lists.",
                "Keep the declarations in a smaller folder, and name it in `path`.",
            )
        )
    yield from _blobs(level, here)
    for entry in level.tree:
        if entry.type != "tree":
            continue
        path = here / entry.path
        if any(path.is_relative_to(each) for each in wanted):
            whole = api.repository.get_git_tree(entry.sha, recursive=True)
            yield from (
                _descend(api, entry.sha, path, wanted) if whole.truncated else _blobs(whole, path)
            )
        elif any(each.is_relative_to(path) for each in wanted):
            yield from _descend(api, entry.sha, path, wanted)


def _blobs(tree: GitTree, here: PurePosixPath) -> Iterator[tuple[str, tuple[str, str]]]:
    for entry in tree.tree:
        if entry.type == "blob":
            yield str(here / entry.path), (entry.mode, entry.sha)
