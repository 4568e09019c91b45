"""Syncing brings live edits back into the declarations, and imports what was made by hand."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from envbot.core.copies import mark_copies
from envbot.core.model import Live
from envbot.core.ownership import is_untagged
from envbot.core.problems import EnvbotError, Problem
from envbot.core.report import Report, report_of
from envbot.pipeline.decide import compare
from envbot.pipeline.fetch import resolve_account
from envbot.pipeline.load import Changeset, load_changeset
from envbot.pipeline.plan import LivePlan
from envbot.pipeline.run import Run
from envbot.providers import PROVIDERS, SINGLE_FILE_PROVIDER, first_with_credential
from envbot.providers.client import Client
from envbot.providers.logins import federation_is_set_up, key_variable_in_use
from envbot.source.paths import EXTENSIONS, is_yaml
from envbot.source.tree import Tree
from envbot.writeback.edits import write_edits
from envbot.writeback.imports import import_live, import_single
from envbot.writeback.verify import Synced


def sync(
    run: Run, paths: Sequence[str], tree: Tree, *, import_all: bool = False
) -> tuple[Report, dict[str, bytes]]:
    """Return the report and the new content of each changed file. Nothing is written here."""
    changeset = load_changeset(run, paths, tree, tree, "none")
    if import_all and len(paths) == 1 and changeset.head.unmatched and not changeset.head.broken:
        return _sum_up(Report("sync"), [_import_afresh(run, paths[0], tree)])
    plan = compare(run, changeset)
    report = report_of(plan, "sync")
    if not changeset.valid:
        return replace(report, files=()), {}
    results = [write_edits(changeset.head, plan.items, run.load_options, run.masker)]
    if import_all:
        _import_beside(run, tree, changeset, plan, results)
    if beyond := [file for file in _written(results) if not changeset.repository.covers(file)]:
        message = f"`{beyond[0]}` was imported beside the given paths, which do not include it."
        remedy = "Name its folder instead, in the workflows' `path` too."
        warning = Problem("imported-outside-paths", message, remedy, "warning")
        report = replace(report, problems=(*report.problems, warning))
    return _sum_up(report, results)


def _sum_up(report: Report, results: Sequence[Synced]) -> tuple[Report, dict[str, bytes]]:
    files = _written(results)
    report = replace(report, items=(), files=tuple(files))
    for result in results:
        items, omissions = report.items + result.items, report.omissions + result.omissions
        report = replace(report, items=items, omissions=omissions)
    return report, files


def _written(results: Sequence[Synced]) -> dict[str, bytes]:
    """Return each changed file as the last step that changed it left it."""
    files: dict[str, bytes] = {}
    for result in results:
        files |= result.files
    return files


def _import_beside(
    run: Run, tree: Tree, changeset: Changeset, plan: LivePlan, results: list[Synced]
) -> None:
    """Import into the first project file that uses the account, else beside its other files."""
    for account in plan.accounts:
        provider = account.client.traits.name
        untagged = filter(is_untagged, account.lives)
        lives = [live for live in untagged if not changeset.repository.referrer(provider, live)]
        documents = [changeset.document(file) for file in account.files]
        target = min(documents, key=lambda document: document.single)
        if target.single:
            folder = str(PurePosixPath(target.file).parent)
            results.append(_into_folder(run, tree, folder, provider, lives, results))
        else:
            raw = _written(results).get(target.file, target.raw)
            results.append(_into_file(run, target.file, raw, provider, lives))


def _import_afresh(run: Run, path: str, tree: Tree) -> Synced:
    """Import where no declaration is yet: a YAML name becomes a project file, others a folder."""
    as_file = is_yaml(path)
    is_other_format = not as_file and path.lower().endswith(EXTENSIONS)
    if is_other_format or tree.read(path) is not None or any(mark in path for mark in "*?"):
        message = f"`{path}` is not a place to import into."
        raise EnvbotError(Problem("no-declaration", message, "Name a new YAML file or a folder."))
    provider = run.settings.provider or (
        first_with_credential(run.env) if as_file else SINGLE_FILE_PROVIDER
    )
    with Client(resolve_account(run, provider, {}), run.stop) as client:
        lives = [live for live in mark_copies(client.list()) if is_untagged(live)]
    if as_file:
        return _into_file(run, path, None, provider, lives)
    return _into_folder(run, tree, path, provider, lives, ())


def _into_file(
    run: Run, file: str, raw: bytes | None, provider: str, lives: Sequence[Live]
) -> Synced:
    api = PROVIDERS[provider]
    variable = key_variable_in_use(api, run.env)
    if variable is None and not federation_is_set_up(api, run.env):
        variable = api.credential_variables[0]
    return import_live(file, raw, provider, lives, run.load_options, run.masker, variable)


def _into_folder(
    run: Run,
    tree: Tree,
    folder: str,
    provider: str,
    lives: Sequence[Live],
    results: Sequence[Synced],
) -> Synced:
    written = _written(results)

    def exists(file: str) -> bool:
        return file in written or tree.read(file) is not None

    return import_single(folder, provider, lives, exists, run.load_options, run.masker)
