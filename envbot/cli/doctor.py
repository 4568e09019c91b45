"""`envbot doctor` proves a provider's contract on a disposable environment, as an apply would."""

import uuid
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from dotenv import dotenv_values

from envbot.cli.local import Checkout
from envbot.core.consent import Consent
from envbot.core.diff import differences
from envbot.core.model import Entry, Live, Spec
from envbot.core.ownership import Repository
from envbot.core.plan import Action, EnvironmentPlan, Outcome
from envbot.core.planner import Planner
from envbot.core.problems import EnvbotError, Problem, has_errors
from envbot.core.tags import Author
from envbot.core.traits import Traits
from envbot.declaration.load import load
from envbot.pipeline.debug import problem_of
from envbot.pipeline.fetch import resolve_account
from envbot.pipeline.plan import LiveAccount
from envbot.pipeline.run import Run
from envbot.pipeline.write import Writer
from envbot.providers import first_with_credential
from envbot.providers.client import Client
from envbot.report.escape import defang
from envbot.report.notes import note_text

PREFIX = "envbot-doctor-"
_NOWHERE = Repository(Author(None), lambda _: False, lambda _: (), lambda *_: None, lambda: None)


def doctor(checkout: Checkout, leftover: str | None = None) -> bool:
    """Say whether every check passed. With `leftover`, only remove that environment."""
    run = _with_dotenv(checkout.run)
    passed = True
    with run.stopping_cleanly():
        for provider, settings in _providers(replace(checkout, run=run)).items():
            try:
                # The client does not see `stop`: cleaning up must outlast a Ctrl-C.
                with Client(resolve_account(run, provider, settings)) as client:
                    passed &= (
                        _clean_up(run, client, leftover) if leftover else _examine(run, client)
                    )
            except Exception as error:
                _say(run, f"{provider}: failed: {problem_of(error).text}")
                passed = False
    return passed


def _with_dotenv(run: Run) -> Run:
    try:
        saved = dotenv_values(".env", interpolate=False, encoding="utf-8-sig")
    except UnicodeError:
        problem = Problem("bad-setting", "`.env` is not UTF-8 text.", "Save it as UTF-8.")
        raise EnvbotError(problem) from None
    values = {name: value for name, value in saved.items() if value}
    run.masker.add(*values.values())
    return replace(run, env={**values, **{k: v for k, v in run.env.items() if v}})


def _providers(checkout: Checkout) -> Mapping[str, Mapping[str, str]]:
    """Return the providers to examine, with their blocks, so that a declared address is used."""
    run = checkout.run
    declarations = load(checkout.tree, checkout.paths, run.load_options)
    if declarations.broken and has_errors(declarations.problems):
        raise EnvbotError(next(p for p in declarations.problems if p.severity == "error"))
    blocks: dict[str, Mapping[str, str]] = {}
    for document in declarations.documents.values():
        blocks |= document.providers
    names = list(blocks) or [first_with_credential(run.env)]
    if run.settings.provider:
        names = [run.settings.provider]
    return {name: blocks.get(name, {}) for name in names}


def _steps(name: str, traits: Traits) -> Iterator[tuple[str, Spec]]:
    script = 'echo "envbot doctor: ${HOME} é"\n' if traits.script_bytes else None
    spec = Spec(name, "Disposable", setup_script=script, metadata={"kept": "1", "dropped": "1"})
    yield "create", spec
    script = script and script + "true\n"
    spec = replace(spec, packages={"apt": ("jq",)}, setup_script=script)
    yield "update", spec
    if traits.empty_script:
        yield "empty the script", replace(spec, setup_script="")
        yield "restore the script", spec
    if script:
        spec = replace(spec, setup_script=None)
        yield "remove the script", spec
    spec = replace(spec, metadata={"kept": "1"})
    yield "remove a metadata key", spec
    spec = replace(spec, packages={})
    yield "remove the last package", spec
    yield "remove the description", replace(spec, description="")


def _examine(run: Run, client: Client) -> bool:
    provider, name = client.traits.name, PREFIX + uuid.uuid4().hex[:12]
    account = LiveAccount(client, Planner(client.traits, _NOWHERE, ()), client.list(), ())
    live: Live | None = None
    passed = True
    try:
        for label, spec in _steps(name, client.traits):
            if run.stop.is_set():
                _say(run, f"{provider}: stopped")
                return False
            live, fault = _step(account, Entry("", "", "envbot-doctor", provider, spec), live)
            _say(run, f"{provider}: {label}, read back: {f'failed: {fault}' if fault else 'ok'}")
            passed &= not fault
            if live is None:
                break
    finally:
        passed &= _clean_up(run, client, live or name)
    return passed


def _step(account: LiveAccount, entry: Entry, live: Live | None) -> tuple[Live | None, str]:
    item = EnvironmentPlan(Action.CREATE, entry.provider, entry.name, entry, live=live)
    done = Writer(account, item, Consent(overwrite=True)).write()
    if done.outcome is not Outcome.APPLIED or done.live is None:
        return live, note_text(done)
    stored = account.client.get(done.live.id)
    if stored is None:
        return done.live, "It cannot be read by its id."
    wrong = ", ".join(path for path, _, _ in differences(stored.spec, entry.spec))
    return stored, wrong and f"A later read differs in {wrong}."


def _clean_up(run: Run, client: Client, target: Live | str) -> bool:
    """Delete the environment. `target` is its name or id where the environment is not at hand."""
    provider = client.traits.name
    lives = [target] if isinstance(target, Live) else []
    try:
        for live in () if lives else client.list():
            if target in (live.id, live.spec.name) and live.spec.name.startswith(PREFIX):
                lives.append(live)
        for live in lives:
            client.retrying(partial(client.delete, live.id))
    except EnvbotError:
        left = [(live.id, live.spec.name) for live in lives]
        for found, name in left or [("(id unknown)", str(target))]:
            command = f"envbot doctor --provider {provider} --remove {name}"
            _say(run, f"{provider}: left behind: {found} {name}\nRemove it with: {command}")
        return False
    _say(run, f"{provider}: clean up: {'ok' if lives else f'no such {PREFIX}* environment'}")
    return bool(lives)


def _say(run: Run, line: str) -> None:
    print(defang(run.masker.mask(line)), flush=True)
