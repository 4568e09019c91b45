"""The online half of a plan: each account is listed once, side by side, and planned."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from envbot.core.gate import limit_removals
from envbot.core.model import Entry, Live
from envbot.core.pairing import Pairing
from envbot.core.plan import Action, EnvironmentPlan
from envbot.core.planner import Planner
from envbot.core.problems import EnvbotError, Problem
from envbot.core.traits import Traits
from envbot.pipeline.load import Changeset, locate
from envbot.pipeline.run import Run
from envbot.providers.account import Account, expand, resolve
from envbot.providers.client import Client


@dataclass(frozen=True)
class LiveAccount:
    """One account, as it was read."""

    client: Client
    planner: Planner
    lives: Sequence[Live]
    files: Sequence[str]


@dataclass(frozen=True)
class Survey:
    items: tuple[EnvironmentPlan, ...]
    owners: tuple[LiveAccount | None, ...]  # of each item; None where its account could not be read
    sites: tuple[LiveAccount, ...]
    problems: tuple[Problem, ...]


@dataclass
class _Share:
    """The part of a proposal that one account holds."""

    files: list[str] = field(default_factory=list)
    declared: list[tuple[Entry, Entry | None]] = field(default_factory=list)
    deleted: list[Entry] = field(default_factory=list)


Connector = Callable[[Run, str, Mapping[str, str]], Account]


def survey(run: Run, changeset: Changeset, connector: Connector) -> Survey:
    shares = _share_out(run, changeset, connector)
    with ThreadPoolExecutor(8) as pool:
        try:
            results = list(pool.map(lambda each: _read(run, changeset, *each), shares.items()))
        except KeyboardInterrupt:
            run.stop.set()
            raise
    owned = [(item, site) for site, items, _ in results for item in items]
    problems = list(dict.fromkeys(problem for _, _, problem in results if problem))
    items = _select([item for item, _ in owned], run.settings.only, problems)
    return Survey(
        items=tuple(limit_removals(items, run.settings.max_removals)),
        owners=tuple(site for _, site in owned),
        sites=tuple(site for site, _, _ in results if site),
        problems=tuple(problems),
    )


def resolve_account(run: Run, provider: str, settings: Mapping[str, str]) -> Account:
    account = resolve(provider, settings, run.env)
    run.masker.add(*account.secrets)
    return account


def _share_out(
    run: Run, changeset: Changeset, connector: Connector
) -> dict[Account | Problem, _Share]:
    shares: dict[Account | Problem, _Share] = {}
    by_block: dict[tuple[str, str], _Share] = {}

    def share(file: str, provider: str) -> _Share:
        if (file, provider) not in by_block:
            key: Account | Problem
            try:
                key = connector(run, provider, changeset.document(file).providers[provider])
            except EnvbotError as error:
                key = error.problem
            by_block[file, provider] = shares.setdefault(key, _Share())
            shares[key].files.append(file)
        return by_block[file, provider]

    for entry, base in changeset.pairing.declared:
        share(entry.file, entry.provider).declared.append((entry, base))
    for entry in changeset.pairing.deleted:
        share(entry.file, entry.provider).deleted.append(entry)
    needed = set(shares)
    # A provider with no entries may still hold orphans; it is read if its credential is at hand.
    for file, document in changeset.head.documents.items():
        for provider in document.providers:
            share(file, provider)
    readable = {
        key: each for key, each in shares.items() if key in needed or isinstance(key, Account)
    }
    return readable or shares


def _read(
    run: Run, changeset: Changeset, account: Account | Problem, share: _Share
) -> tuple[LiveAccount | None, list[EnvironmentPlan], Problem | None]:
    try:
        if isinstance(account, Problem):
            raise EnvbotError(account)
        declared = [
            (_with_expanded_id(run, changeset, entry), base) for entry, base in share.declared
        ]
        client = run.resources.enter_context(Client(account, run.stop))
        lives = client.list()
        unlisted = {e.external_id for e, _ in declared} - {live.id for live in lives}
        for found in map(client.get, filter(None, unlisted)):
            if found and not found.archived:
                lives.append(found)
        planner = _planner(run, changeset, share, client.traits)
        items = planner.plan(Pairing(tuple(declared), tuple(share.deleted)), lives)
    except EnvbotError as error:
        note = "Its live state could not be read."
        unread = [
            EnvironmentPlan(Action.SKIPPED, e.provider, e.name, e, b, note=note)
            for e, b in share.declared
        ]
        return None, unread, error.problem
    return LiveAccount(client, planner, lives, share.files), items, None


def _planner(run: Run, changeset: Changeset, share: _Share, traits: Traits) -> Planner:
    # Two credentials can open one account: what the other's files declare is no orphan here.
    others = changeset.head.documents.keys() - set(share.files)
    whole = changeset.repository
    repository = replace(whole, covers=lambda file: file not in others and whole.covers(file))
    projects = {changeset.document(file).project for file in share.files}
    return Planner(traits, repository, projects, run.settings.on_remove, run.settings.prune)


def _with_expanded_id(run: Run, changeset: Changeset, entry: Entry) -> Entry:
    if entry.external_id is None or entry.forwarded:
        return entry
    try:
        expanded = expand(entry.external_id, run.env).strip()
    except EnvbotError as error:
        raise EnvbotError(locate(error.problem, changeset.document(entry.file), entry)) from None
    if expanded != entry.external_id:
        run.masker.add(expanded)
    return replace(entry, external_id=expanded)


def _select(
    items: list[EnvironmentPlan], only: Sequence[str], problems: list[Problem]
) -> list[EnvironmentPlan]:
    if not only:
        return items

    def names(item: EnvironmentPlan) -> set[str]:
        return {item.name, *(entry.key for entry in (item.entry, item.base) if entry)}

    known = {name for item in items for name in names(item)}
    # A workflow's form has one line, so commas separate too, unless they are part of a name.
    wanted = {
        part.strip() for each in only for part in ([each] if each in known else each.split(","))
    }
    for name in sorted(wanted - known - {""}):
        message = f"`only` names `{name}`, which is neither declared nor removed here."
        problems.append(Problem("bad-setting", message, "Give an environment's name or key."))
        wanted = set()
    return [
        item
        if names(item) & wanted
        else EnvironmentPlan(Action.SKIPPED, item.provider, item.name, item.entry)
        for item in items
    ]
