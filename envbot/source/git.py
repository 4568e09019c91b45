"""What the command line asks of git: the root, the repository's names, and a base to merge into."""

import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from envbot.core.problems import EnvbotError, Problem
from envbot.core.quoting import quoted
from envbot.source.tree import Folder, Snapshot, Tree

_TIMEOUT = 120


def find_root(path: Path) -> Path | None:
    """The work tree that holds `path`. Needs no git, which a container may lack."""
    start = Path(os.path.realpath(path))
    return next((p for p in (start, *start.parents) if os.path.lexists(p / ".git")), None)


def repository_name(root: Path, env: Mapping[str, str]) -> str:
    """Empty where the only clue is a mount point, whose name says nothing of the repository."""
    if name := env.get("GITHUB_REPOSITORY", "").rpartition("/")[2]:
        return name
    # Reading the file by name also works where git distrusts the folder's owner.
    config = root / ".git" / "config"
    source = ("--file", str(config.absolute())) if config.is_file() else ()
    url = _ask(root, "config", *source, "--get", "remote.origin.url")
    if name := re.split(r"[/:\\]", url.removesuffix("/").removesuffix(".git").rstrip("/"))[-1]:
        return name
    return "" if os.path.ismount(root.resolve()) else root.resolve().name


def default_branch(root: Path) -> str:
    """The remote's default; else a usual one, since `init` is often run on a topic branch."""
    remote = _ask(root, "symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    usual = _ask(root, "branch", "--list", "--format=%(refname:short)", "main", "master")
    return (
        remote.removeprefix("origin/")
        or usual.partition("\n")[0]
        or _ask(root, "branch", "--show-current")
        or "main"
    )


def merge_preview(root: Path, ref: str) -> tuple[Tree, Snapshot]:
    """What merging the working files into `ref` would give, and `ref` as it is."""
    _git(root, "rev-parse", "--git-dir")
    verify = ("rev-parse", "--verify", "--quiet", "--end-of-options", ref + "^{commit}")
    unknown = Problem(
        "unknown-base",
        f"git knows no commit {quoted(ref)}.",
        "Check the name, or fetch it first.",
    )
    unrelated = Problem(
        "unknown-base",
        f"{quoted(ref)} and `HEAD` have no commit in common.",
        "In a shallow clone, run `git fetch --unshallow`.",
    )
    commit = _git(root, *verify, failure=unknown).decode().strip()
    base = _git(root, "merge-base", commit, "HEAD", failure=unrelated).decode().strip()
    theirs = _snapshot(root, commit)
    if base == commit:
        return Folder(root), theirs
    return _Merge(Folder(root), _snapshot(root, base), theirs), theirs


@dataclass(frozen=True)
class _Merge:
    """For a branch that is behind: other people's merged work must not look undone."""

    ours: Folder
    ancestor: Snapshot
    theirs: Snapshot

    def files(self, folder: str) -> list[str]:
        ours, ancestor, theirs = (
            set(t.files(folder)) for t in (self.ours, self.ancestor, self.theirs)
        )
        return sorted((ours & theirs) | ((ours | theirs) - ancestor))

    def resolve(self, path: str) -> str:
        return self.ours.resolve(path)

    def read(self, path: str) -> bytes | None:
        ours, ancestor, theirs = (t.read(path) for t in (self.ours, self.ancestor, self.theirs))
        if theirs in (ancestor, ours):
            return ours
        if ours == ancestor:
            return theirs
        message = f"{quoted(path)} conflicts with what has been merged into the base since."
        conflict = Problem("base-conflict", message, "Merge or rebase first.", file=path)
        if ours is None or theirs is None:
            raise EnvbotError(conflict)
        with TemporaryDirectory() as folder:
            for name, raw in ("ours", ours), ("ancestor", ancestor), ("theirs", theirs):
                Path(folder, name).write_bytes(raw or b"")
            return _git(
                Path(folder), "merge-file", "-p", "ours", "ancestor", "theirs", failure=conflict
            )


def _snapshot(root: Path, commit: str) -> Snapshot:
    entries = {}
    for row in _git(root, "ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
        details, _, path = os.fsdecode(row).partition("\t")
        mode, _, sha = details.split()
        entries[path] = (mode, sha)
    return Snapshot(entries, cache(lambda sha: _git(root, "cat-file", "blob", sha)), root)


def _ask(root: Path, *arguments: str) -> str:
    """For a hint that can be done without: empty if git has none."""
    try:
        return os.fsdecode(_git(root, *arguments)).strip()
    except EnvbotError:
        return ""


def _git(root: Path, *arguments: str, failure: Problem | None = None) -> bytes:
    remedy = "`--base` needs git, and a git repository to run in."
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise EnvbotError(Problem("git-failed", f"git could not run: {error}.", remedy)) from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0].rstrip(".")
        raise EnvbotError(failure or Problem("git-failed", f"git failed: {said}.", remedy))
    return done.stdout
