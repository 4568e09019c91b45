"""`envbot doctor` examines each provider, cleans up, and prints a table for a bug report."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from dotenv import dotenv_values

from envbot import __version__
from envbot.cli.examination import PREFIX, Examination, Result, failure
from envbot.cli.local import Checkout
from envbot.core.problems import EnvbotError, Problem, has_errors
from envbot.declaration.load import load
from envbot.pipeline.debug import problem_of
from envbot.pipeline.fetch import resolve_account
from envbot.pipeline.run import Run
from envbot.pipeline.write import LIST_LAG
from envbot.providers import first_with_credential
from envbot.providers.account import Account
from envbot.providers.client import Client
from envbot.report.escape import defang


def doctor(checkout: Checkout, leftover: str | None = None) -> bool:
    """Say whether every check passed. With `leftover`, only remove that environment."""
    run = _with_dotenv(checkout.run)
    results: dict[str, list[Result]] = {}
    with run.stopping_cleanly():
        for provider, settings in _providers(replace(checkout, run=run)).items():
            try:
                account = resolve_account(run, provider, settings)
                if leftover:
                    results[provider] = [_remove_leftover(run, account, leftover)]
                else:
                    results[provider] = _examine(run, account)
            except Exception as error:
                results[provider] = [_told(run, provider, failure("start", problem_of(error).text))]
    if not leftover:
        _print_table(results)
    return not any(result.failed for each in results.values() for result in each)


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


def _examine(run: Run, account: Account) -> list[Result]:
    """Run the checks until they end or are stopped, and then clean up."""
    results = []
    with Client(account, run.stop) as client:
        examination = Examination(client)
        try:
            for result in examination.results():
                results.append(_told(run, account.provider, result))
                if run.stop.is_set():
                    break
        except Exception as error:
            if not run.stop.is_set():
                rest = failure("the remaining checks", problem_of(error).text)
                results.append(_told(run, account.provider, rest))
    if run.stop.is_set():
        stopped = Result("the remaining checks", "failed: stopped")
        results.append(_told(run, account.provider, stopped))
    cleaned = _clean_up(run, account, examination.made, examination.perhaps_made)
    return [*results, cleaned]


def _clean_up(
    run: Run, account: Account, made: Mapping[str, str], perhaps_made: Collection[str]
) -> Result:
    """Delete what was made, and whatever else has the name of a create that may have landed."""
    names_by_id, clean = dict(made), True
    # This client does not see `stop`, because cleaning up must outlast a Ctrl-C.
    with Client(account) as client:
        if perhaps_made:
            client.wait(LIST_LAG)
            try:
                for live in client.list():
                    if live.spec.name in perhaps_made:
                        names_by_id[live.id] = live.spec.name
            except EnvbotError:
                clean = False
                for name in sorted(perhaps_made):
                    _say_left_behind(run, account.provider, "(id unknown)", name)
        clean &= _delete_all(run, client, names_by_id)
    return _told(run, account.provider, Result("clean up", "ok" if clean else "failed"))


def _remove_leftover(run: Run, account: Account, name_or_id: str) -> Result:
    names_by_id = {}
    with Client(account) as client:
        for live in (*client.list(), *client.list_archived()):
            if name_or_id in (live.id, live.spec.name) and live.spec.name.startswith(PREFIX):
                names_by_id[live.id] = live.spec.name
        verdict = "ok" if _delete_all(run, client, names_by_id) else "failed"
    if not names_by_id:
        verdict = f"failed: no such {PREFIX}* environment"
    return _told(run, account.provider, Result("clean up", verdict))


def _delete_all(run: Run, client: Client, names_by_id: Mapping[str, str]) -> bool:
    """Try to delete each environment, and say whether all are gone."""
    all_gone = True
    for id, name in names_by_id.items():
        try:
            client.retrying(partial(client.delete, id))
        except EnvbotError as error:
            all_gone = False
            _say(run, f"{client.traits.name}: {error.problem.message}")
            _say_left_behind(run, client.traits.name, id, name)
    return all_gone


def _say_left_behind(run: Run, provider: str, id: str, name: str) -> None:
    command = f"envbot doctor --provider {provider} --remove {name}"
    _say(run, f"{provider}: left behind: {id} {name}\nRemove it with: {command}")


def _told(run: Run, provider: str, result: Result) -> Result:
    """Print a result, with the provider's own words, and return it."""
    outcome = result.verdict
    if result.detail:
        outcome = f"{outcome.partition(':')[0]}: {result.detail}"
    _say(run, f"{provider}: {result.check}: {outcome}")
    return result


def _print_table(results: Mapping[str, list[Result]]) -> None:
    """Print the verdicts as Markdown. They quote neither the provider nor the account."""
    print("\nThis table holds no id and no secret, so you can paste it into a bug report.\n")
    print(f"| Provider | Check (envbot {__version__}) | Result |\n|---|---|---|")
    for provider, its_results in results.items():
        for result in its_results:
            print(f"| {provider} | {result.check} | {result.verdict} |")


def _say(run: Run, line: str) -> None:
    print(defang(run.masker.mask(line)), flush=True)
