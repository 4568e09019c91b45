"""The command line's jobs, on the files of a working folder."""

import os
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from envbot.core.gate import Consent, fingerprints_shown, hold_unconfirmed
from envbot.core.plan import Report
from envbot.core.problems import EnvbotError, Problem
from envbot.pipeline.load import load_changeset, validate
from envbot.pipeline.run import Run
from envbot.providers import TRAITS
from envbot.report import text
from envbot.source.git import find_root, merge_preview, repository_name
from envbot.source.tree import Folder, Tree


@dataclass(frozen=True)
class Checkout:
    run: Run
    root: Path
    paths: tuple[str, ...]  # from the root, so that a stamp is the same from any folder

    @property
    def tree(self) -> Folder:
        return Folder(self.root)

    def sides(self, base: str | None) -> tuple[Tree, Tree | None]:
        return merge_preview(self.root, base) if base else (self.tree, None)


def find_checkout(run: Run) -> Checkout:
    """The root is the repository's; outside one, the working folder or else the files' own."""
    # os.path, because it neither follows a file's link nor raises on a folder that is closed.
    given = [Path(os.path.abspath(path)) for path in run.settings.path]
    paths = [p.resolve() if os.path.isdir(p) else p.parent.resolve() / p.name for p in given]
    shared = Path(os.path.commonpath(paths))
    shared = next(folder for folder in (shared, *shared.parents) if os.path.isdir(folder))
    here = Path.cwd()
    root = find_root(shared) or (here if shared.is_relative_to(here) else shared)
    run = replace(
        run,
        repository_name=repository_name(root, run.env),
        repository_id=run.env.get("GITHUB_REPOSITORY_ID") or None,
    )
    return Checkout(run, root, tuple(path.relative_to(root).as_posix() for path in paths))


def validate_here(checkout: Checkout) -> Report:
    return validate(checkout.run, checkout.paths, checkout.tree)


# The jobs below import their online half when they run: `validate` must start without httpx.


def plan_here(checkout: Checkout, base: str | None) -> Report:
    from envbot.pipeline.plan import plan

    changeset = load_changeset(checkout.run, checkout.paths, *checkout.sides(base))
    return plan(checkout.run, changeset, "plan")[0]


def drift_here(checkout: Checkout) -> Report:
    from envbot.pipeline.plan import drift

    return drift(checkout.run, checkout.paths, checkout.tree)


def apply_here(checkout: Checkout, base: str | None, yes: bool) -> Report:
    from envbot.pipeline.apply import apply
    from envbot.pipeline.plan import plan

    run = checkout.run
    changeset = load_changeset(run, checkout.paths, *checkout.sides(base))
    if changeset.valid and not (yes or sys.stdin.isatty()):
        message = "`apply` asks before it writes, and there is no terminal to ask on."
        raise EnvbotError(Problem("not-confirmed", message, "Pass `--yes`."))
    report, found = plan(run, changeset, "plan")
    consent = Consent(overwrite=run.settings.overwrite)
    if not yes and any(item.writes and not item.outcome for item in report.items):
        if not _confirmed(run, report):
            declined = Problem("not-confirmed", "The plan was not confirmed.")
            return Report("apply", (declined,), notice="nothing was changed")
        shown = report.items
        consent = replace(consent, seen=fingerprints_shown(shown))
        # The answer may have taken minutes, in which a name that was free can have been taken.
        report, found = plan(run, changeset, "plan")
        found = replace(found, items=tuple(hold_unconfirmed(found.items, shown)))
    return apply(run, report, found, consent)


def sync_here(checkout: Checkout, everything: bool) -> Report:
    from envbot.pipeline.sync import sync

    report, files = sync(checkout.run, checkout.paths, checkout.tree, everything=everything)
    for file, raw in files.items():
        try:
            _replace_file((checkout.root / file).resolve(), raw)
        except OSError as error:
            message = f"`{file}` cannot be written: {error.strerror}."
            problem = Problem("cannot-write", message, "Clear the way, and sync again.")
            raise EnvbotError(problem) from None
    return report


def _confirmed(run: Run, report: Report) -> bool:
    screen = sys.stdout if sys.stdout.isatty() and not sys.stderr.isatty() else sys.stderr
    print(text.render(report, run.masker, TRAITS, run.colour(screen), steps=False), file=screen)
    print("Apply this plan? Type yes to go ahead: ", end="", file=screen, flush=True)
    try:
        return sys.stdin.readline().strip().lower() in ("yes", "y")
    finally:
        print(file=screen)


def _replace_file(path: Path, raw: bytes) -> None:
    """In one step, so that a full disk or a kill cannot leave half a declaration."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(raw)
        if path.exists():
            path.open("ab").close()  # a read-only file is not to be replaced either
            shutil.copymode(path, draft)
        draft.replace(path)
