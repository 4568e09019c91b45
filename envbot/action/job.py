"""What the action's jobs share: the event, GitHub, and the commits' files."""

import hashlib
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import PurePosixPath

from envbot.core.problems import EnvbotError, Problem
from envbot.core.report import Report
from envbot.github import commits
from envbot.github.api import Api
from envbot.github.event import Event
from envbot.pipeline.run import Run
from envbot.source.paths import folders
from envbot.source.tree import Snapshot


@dataclass(frozen=True)
class Job:
    run: Run
    api: Api
    branch: str  # the deploy branch

    @property
    def event(self) -> Event:
        return self.api.event

    @cached_property
    def paths(self) -> tuple[str, ...]:
        return tuple(self._from_root(path) for path in self.run.settings.path)

    @cached_property
    def key(self) -> str:
        """The same for every workflow that names the same files; docs/formats.md fixes it."""
        settings = self.run.settings
        parts = [*sorted(set(self.paths)), settings.project, settings.provider]
        return settings.comment_key or hashlib.sha256("\n".join(parts).encode()).hexdigest()[:10]

    def base_at(self, sha: str | None) -> Snapshot | None:
        """None for a branch's first push, and where a force push has discarded the commit."""
        files = commits.files(self.api, sha, folders(self.paths)) if sha else None
        if files is None:
            return None
        return Snapshot(files, self._blob, self.event.workspace)

    def tree_at(self, sha: str) -> Snapshot:
        tree = self.base_at(sha)
        if tree is None:
            message = f"GitHub does not show the commit `{sha[:7]}`."
            remedy = "Check that the workflow has `contents: read`, and run it again."
            raise EnvbotError(Problem("github-error", message, remedy))
        return tree

    def signed(self, report: Report, commit: str) -> Report:
        return replace(report, commit=commit, run_url=self.event.run_url)

    @cached_property
    def _blob(self) -> Callable[[str], bytes]:
        """Shared by the job's commits, which have most of their files in common."""
        return cache(partial(commits.blob, self.api))

    def _from_root(self, given: str) -> str:
        path = PurePosixPath(posixpath.normpath(given.replace("\\", "/")))
        workspace = self.event.workspace.as_posix()
        if path.is_relative_to(workspace):
            path = path.relative_to(workspace)
        if path.is_absolute() or ".." in path.parts:
            message = f"`{given}` is outside the repository."
            raise EnvbotError(Problem("bad-setting", message, "Give `path` from its root."))
        return str(path)
