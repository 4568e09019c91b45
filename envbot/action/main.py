"""From the runner's variables to the job that the event calls for."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from envbot.action import apply, drift, review
from envbot.action.job import Job
from envbot.action.publish import publish
from envbot.core.plan import Report
from envbot.core.problems import EnvbotError
from envbot.github import commits
from envbot.github.api import open_api
from envbot.github.event import read_event, route
from envbot.pipeline.run import Run, start
from envbot.pipeline.settings import INPUTS, read_settings

# Each publishes its report, and gives whether it passed.
_JOBS: dict[str, Callable[[Job], bool]] = {
    "review": review.review,
    "validate": review.check,
    "apply": apply.deploy,
    "drift": drift.check_drift,
    "sync": drift.propose_sync,
}


def run_action(env: Mapping[str, str]) -> int:
    run = start(read_settings({}), env)  # to report bad settings with
    try:
        given = {each.name: env.get(f"INPUT_{each.name.upper()}", "") for each in INPUTS}
        run = start(read_settings(given), env)
        with run.resources:
            return 0 if _perform(run) else 1
    except EnvbotError as error:
        publish(run, Report("validate", (error.problem,)))
        return 1


def _perform(run: Run) -> bool:
    event = read_event(run.env)
    name = event.repository.rpartition("/")[2]
    run = replace(run, repository_name=name, repository_id=event.repository_id)
    api = open_api(event, run.settings.github_token or run.env.get("GITHUB_TOKEN", ""))
    run.resources.callback(api.client.close)
    branch = run.settings.branch.removeprefix("refs/heads/") or commits.default_branch(api)
    chosen = route(event, run.settings.mode, branch)
    if chosen == "nothing":
        notice = "nothing to do for a closed pull request or a deleted branch"
        publish(run, Report("validate", notice=notice))
        return True
    return _JOBS[chosen](Job(run, api, branch))
