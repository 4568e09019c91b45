"""Bringing live edits back into the declarations."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from envbot.core.model import Live
from envbot.core.ownership import is_untagged
from envbot.core.plan import Report
from envbot.core.problems import EnvbotError, Problem
from envbot.pipeline.fetch import Survey, resolve_account
from envbot.pipeline.load import Changeset, load_changeset
from envbot.pipeline.plan import plan
from envbot.pipeline.run import Run
from envbot.providers import PROVIDERS, SINGLE_FILE_PROVIDER, first_with_credential
from envbot.providers.client import Client
from envbot.source.tree import Tree
from envbot.writeback.edits import write_edits
from envbot.writeback.imports import import_live, import_single
from envbot.writeback.verify import Synced


def sync(
    run: Run, paths: Sequence[str], tree: Tree, *, everything: bool = False
) -> tuple[Report, dict[str, bytes]]:
    """The report, and the new content of each changed file. Nothing is written here."""
    changeset = load_changeset(run, paths, tree, tree, "none")
    if everything and len(paths) == 1 and changeset.head.unmatched and not changeset.head.broken:
        return _summed_up(Report("sync"), [_import_afresh(run, paths[0], tree)])
    report, found = plan(run, changeset, "sync")
    if not changeset.valid:
        return replace(report, files=()), {}
    steps = [write_edits(changeset.head, found.items, run.context, run.masker)]
    if everything:
        _import_beside(run, tree, changeset, found, steps)
    if beyond := [file for file in _written(steps) if not changeset.repository.covers(file)]:
        message = f"`{beyond[0]}` was imported beside the given paths, which do not include it."
        remedy = "Name its folder instead, in the workflows' `path` too."
        warning = Problem("imported-outside-paths", message, remedy, "warning")
        report = replace(report, problems=(*report.problems, warning))
    return _summed_up(report, steps)


def _summed_up(report: Report, steps: Sequence[Synced]) -> tuple[Report, dict[str, bytes]]:
    files = _written(steps)
    items = tuple(item for step in steps for item in step.items)
    omissions = tuple(omission for step in steps for omission in step.omissions)
    return replace(report, items=items, omissions=omissions, files=tuple(files)), files


def _written(steps: Sequence[Synced]) -> dict[str, bytes]:
    return {file: raw for step in steps for file, raw in step.files.items()}


def _import_beside(
    run: Run, tree: Tree, changeset: Changeset, found: Survey, steps: list[Synced]
) -> None:
    """Into the first project file that uses the account, else next to its single files."""
    for site in found.sites:
        provider = site.client.traits.name
        untagged = filter(is_untagged, site.lives)
        lives = [live for live in untagged if not changeset.repository.referrer(provider, live)]
        documents = [changeset.document(file) for file in site.files]
        target = min(documents, key=lambda document: document.single)
        if target.single:
            folder = str(PurePosixPath(target.file).parent)
            steps.append(_into_folder(run, tree, folder, provider, lives, steps))
        else:
            raw = _written(steps).get(target.file, target.raw)
            steps.append(_into_file(run, target.file, raw, provider, lives))


def _import_afresh(run: Run, path: str, tree: Tree) -> Synced:
    """`path` holds no declaration yet: a YAML name becomes a project file, any other a folder."""
    as_file = path.endswith((".yaml", ".yml"))
    if tree.read(path) is not None or any(mark in path for mark in "*?"):
        message = f"`{path}` is not a place to import into."
        raise EnvbotError(Problem("no-declaration", message, "Name a new file or a folder."))
    provider = run.settings.provider or (
        first_with_credential(run.env) if as_file else SINGLE_FILE_PROVIDER
    )
    with Client(resolve_account(run, provider, {}), run.stop) as client:
        lives = [live for live in client.list() if is_untagged(live)]
    if as_file:
        return _into_file(run, path, None, provider, lives)
    return _into_folder(run, tree, path, provider, lives, ())


def _into_file(
    run: Run, file: str, raw: bytes | None, provider: str, lives: Sequence[Live]
) -> Synced:
    variables = PROVIDERS[provider].credential_variables
    variable = next((name for name in variables if run.env.get(name)), variables[0])
    return import_live(file, raw, provider, lives, run.context, run.masker, variable)


def _into_folder(
    run: Run, tree: Tree, folder: str, provider: str, lives: Sequence[Live], steps: Sequence[Synced]
) -> Synced:
    written = _written(steps)

    def exists(file: str) -> bool:
        return file in written or tree.read(file) is not None

    return import_single(folder, provider, lives, exists, run.context, run.masker)
