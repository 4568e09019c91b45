"""Fetching reads live state and nothing else. Each account is listed once, side by side."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from envbot.core.copies import mark_copies
from envbot.core.model import Entry, Live
from envbot.core.ownership import may_be_orphan
from envbot.core.pairing import Pairing
from envbot.core.problems import EnvbotError, Problem
from envbot.pipeline.load import Changeset, locate
from envbot.pipeline.run import Run
from envbot.providers.account import Account, expand, resolve
from envbot.providers.client import Client
from envbot.threads import side_by_side

_ACCOUNTS_AT_ONCE = 8

# A connector turns a provider's name and its block in a file into an account.
Connector = Callable[[Run, str, Mapping[str, str]], Account]


@dataclass(frozen=True)
class Fetched:
    """This is one account's part of a changeset, with what is live there or why that is unknown."""

    files: Sequence[str]
    pairing: Pairing
    client: Client | None = None  # None if the account could not be read
    lives: Sequence[Live] = ()
    archived: Sequence[Live] = ()  # listed only if they may explain something
    problem: Problem | None = None


@dataclass
class _Share:
    """A share collects the part of a changeset that one account holds."""

    files: list[str] = field(default_factory=list)
    declared: list[tuple[Entry, Entry | None]] = field(default_factory=list)
    deleted: list[Entry] = field(default_factory=list)


def resolve_account(run: Run, provider: str, settings: Mapping[str, str]) -> Account:
    """Return the account that a provider's block opens, and hide its secrets from now on."""
    account = resolve(provider, settings, run.env, run.keyring)
    run.masker.add(*account.secrets)
    return account


def fetch(run: Run, changeset: Changeset, connector: Connector = resolve_account) -> list[Fetched]:
    """Read every account that the changeset uses. An invalid changeset causes no request."""
    if not changeset.valid:
        return []
    shares = _share_out(run, changeset, connector)

    def read(account: Account | Problem) -> Fetched:
        share = shares[account]
        unread = Fetched(share.files, Pairing(tuple(share.declared), tuple(share.deleted)))
        if isinstance(account, Problem):
            return replace(unread, problem=_with_file(account, changeset, share.files[0]))
        try:
            return _read(run, changeset, account, unread)
        except EnvbotError as error:
            return replace(unread, problem=error.problem)

    try:
        return list(side_by_side(read, shares, _ACCOUNTS_AT_ONCE))
    except KeyboardInterrupt:
        run.stop.set()
        raise


def _with_file(problem: Problem, changeset: Changeset, file: str) -> Problem:
    """Name a single-environment file that needs a credential, since it shows no provider itself."""
    if problem.code == "missing-credential" and changeset.document(file).single:
        return replace(problem, file=file)
    return problem


def _share_out(
    run: Run, changeset: Changeset, connector: Connector
) -> dict[Account | Problem, _Share]:
    """Divide the changeset by account, or by the problem that keeps one from being opened."""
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
    with_entries = set(shares)
    # A provider with no entries may still hold orphans; it is read if its credential is at hand.
    for file, document in changeset.head.documents.items():
        for provider in document.providers:
            share(file, provider)
    wanted = {}
    for key, each in shares.items():
        if key in with_entries or isinstance(key, Account):
            wanted[key] = each
    return wanted or shares


def _read(run: Run, changeset: Changeset, account: Account, unread: Fetched) -> Fetched:
    declared = []
    for entry, base in unread.pairing.declared:
        declared.append((_with_expanded_id(run, changeset, entry), base))
    client = run.resources.enter_context(Client(account, run.stop))
    lives = client.list()
    external_ids = {entry.external_id for entry, _ in declared if entry.external_id}
    for unlisted in sorted(external_ids - {live.id for live in lives}):
        found = client.get(unlisted)
        if found and not found.archived:
            lives.append(found)
    pairing = replace(unread.pairing, declared=tuple(declared))
    archived = client.list_archived() if _archive_matters(changeset, pairing, lives) else []
    lives = mark_copies(lives, archived)
    return replace(unread, pairing=pairing, client=client, lives=lives, archived=archived)


def _archive_matters(changeset: Changeset, pairing: Pairing, lives: Sequence[Live]) -> bool:
    """Say whether an entry may have been archived, or a live one be an archived one's copy."""
    declared = {entry.name for entry, _ in pairing.declared if entry.managed}
    if not declared <= {live.spec.name for live in lives}:
        return True
    known = declared | {entry.name for entry in pairing.deleted}
    return any(may_be_orphan(x, changeset.repository) for x in lives if x.spec.name not in known)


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
