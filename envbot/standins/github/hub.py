"""The repository's state, and the things that people do to it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any, Literal

from envbot.standins.github.git import FILE, SYMLINK, Commit, Conflict, Git

Json = dict[str, Any]

MAIN = "main"
PERSON = "contributor"
ZEROS = "0" * 40


@dataclass(frozen=True)
class Symlink:
    target: str


class Hub(ABC):
    def __init__(self) -> None:
        self.repository = "example/shop"
        self.repository_id = 4242
        self.token = "stand-in-workflow-token"
        self.fork_token = "stand-in-read-only-token"
        self.login = "github-actions[bot]"
        self.permissions = {"contents": "write", "issues": "write", "pull-requests": "write"}
        self.issues_enabled = True
        self.may_open_pulls = True
        self.lookup_lag = 0  # so many look-ups of a commit's pull requests find nothing
        self.tree_limit = 100_000  # entries in one reply

        self.git = Git()
        self.branches: dict[str, str] = {}
        self.pushes: dict[str, tuple[str, str]] = {}  # the latest before and after
        self.issues: dict[int, Json] = {}
        self.pulls: dict[int, Json] = {}
        self.all_comments: dict[int, Json] = {}
        self.ids = count(1001)
        self._time = datetime(2026, 1, 1, tzinfo=UTC)
        self._test_merges: dict[tuple[str, str], str | None] = {}
        self.move(MAIN, self.add_commit(self.git.add_tree({}), (), "Start"))

    @property
    @abstractmethod
    def origin(self) -> str: ...

    def tick(self) -> str:
        """Each write takes a second, so that any two can be ordered."""
        self._time += timedelta(seconds=1)
        return self._time.strftime("%Y-%m-%dT%H:%M:%SZ")

    def commit(
        self,
        branch: str,
        changes: Mapping[str, str | bytes | Symlink | None],
        message: str = "Change files",
        start: str = MAIN,
    ) -> str:
        """Commits and pushes. None deletes a file; a new branch begins at `start`."""
        parent = self.branches.get(branch) or self.resolve(start)
        files = self.git.files(parent)
        for path, content in changes.items():
            if content is None:
                del files[path]
            elif isinstance(content, Symlink):
                files[path] = (SYMLINK, self.git.add_blob(content.target.encode()))
            else:
                data = content.encode() if isinstance(content, str) else content
                files[path] = (FILE, self.git.add_blob(data))
        return self.move(branch, self.add_commit(self.git.add_tree(files), (parent,), message))

    def add_commit(self, tree: str, parents: tuple[str, ...], message: str) -> str:
        return self.git.add_commit(Commit(tree, parents, message, self.tick()))

    def move(self, branch: str, sha: str) -> str:
        """A push, forced if need be."""
        self.pushes[branch] = (self.branches.get(branch, ZEROS), sha)
        self.branches[branch] = sha
        return sha

    def delete_branch(self, branch: str) -> None:
        for number, pull in self.pulls.items():
            if pull["head"] == branch and pull["state"] == "open":
                self.close(number)
        self.pushes[branch] = (self.branches.pop(branch), ZEROS)

    def tip(self, branch: str = MAIN) -> str:
        return self.branches[branch]

    def resolve(self, ref: str) -> str:
        return self.branches.get(ref, ref)

    def read(self, ref: str, path: str) -> bytes:
        return self.git.blobs[self.git.files(self.resolve(ref))[path][1]]

    def open_issue(self, title: str, body: str | None, login: str = PERSON) -> int:
        return self._open(self.issues, title=title, body=body, login=login)

    def open_pull(
        self,
        branch: str,
        fork: bool = False,
        base: str = MAIN,
        title: str | None = None,
        body: str | None = None,
        login: str = PERSON,
    ) -> int:
        # As on GitHub, `base_sha` goes stale when the base moves.
        where = {"head": branch, "fork": fork, "base": base, "base_sha": self.tip(base)}
        unmerged = {"head_sha": None, "merged_at": None, "merge_commit_sha": None}
        text = {"title": title or f"Merge {branch}", "body": body, "login": login}
        return self._open(self.pulls, **where, **unmerged, **text)

    def head(self, number: int) -> str:
        pull = self.pulls[number]
        return str(pull["head_sha"] or self.tip(pull["head"]))

    def test_merge(self, number: int) -> str | None:
        """None while the pull request conflicts."""
        parents = (self.tip(self.pulls[number]["base"]), self.head(number))
        if parents not in self._test_merges:
            try:
                sha = self.add_commit(self.git.merge(*parents), parents, "Test merge")
            except Conflict:
                sha = None
            self._test_merges[parents] = sha
        return self._test_merges[parents]

    def merge(self, number: int, method: Literal["merge", "squash", "rebase"] = "merge") -> str:
        pull = self.pulls[number]
        if pull["state"] != "open":
            raise ValueError(f"Pull request {number} is closed.")
        sha, head = self.tip(pull["base"]), self.head(number)
        if method == "merge":
            message = f"Merge pull request #{number} from {pull['head']}\n\n{pull['title']}"
            sha = self.add_commit(self.git.merge(sha, head), (sha, head), message)
        elif method == "squash":
            sha = self.add_commit(self.git.merge(sha, head), (sha,), f"{pull['title']} (#{number})")
        else:
            for each in self.git.between(sha, head):
                old = self.git.commits[each]
                if len(old.parents) == 1:
                    tree = self.git.merge(sha, each, base=old.parents[0])
                    sha = self.add_commit(tree, (sha,), old.message)
        self.close(number)
        pull.update(merged_at=pull["closed_at"], merge_commit_sha=sha)
        return self.move(pull["base"], sha)

    def close(self, number: int) -> None:
        if number in self.pulls:
            self.pulls[number]["head_sha"] = self.head(number)
        now = self.tick()
        (self.pulls | self.issues)[number].update(state="closed", closed_at=now, updated_at=now)

    def comments(self, number: int) -> list[Json]:
        return [each for each in self.all_comments.values() if each["number"] == number]

    def add_comment(self, number: int, body: str, login: str = PERSON) -> Json:
        identifier, now = next(self.ids), self.tick()
        comment = {"id": identifier, "number": number, "body": body, "login": login}
        self.all_comments[identifier] = comment | {"created_at": now, "updated_at": now}
        return self.all_comments[identifier]

    def _open(self, where: dict[int, Json], **fields: object) -> int:
        number, now = len(self.issues) + len(self.pulls) + 1, self.tick()
        times = {"created_at": now, "updated_at": now, "closed_at": None}
        where[number] = {"number": number, "state": "open", **times, **fields}
        return number
