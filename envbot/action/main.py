"""This module turns the runner's variables into the job that the event calls for."""

import logging
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace

from envbot.action import apply, drift, review, sync, validate
from envbot.action.job import Job
from envbot.action.publish import publish
from envbot.core.kinds import Kind
from envbot.core.report import Report
from envbot.github import commits
from envbot.github.api import open_api
from envbot.github.event import AUTOMATIC, Event, read_event, route
from envbot.pipeline.debug import debug_log, problem_of
from envbot.pipeline.run import Run, start
from envbot.pipeline.settings import INPUTS, read_settings

log = logging.getLogger(__name__)

# By mode: the kind of its report, and the job, which publishes that and says whether it passed.
_JOBS: dict[str, tuple[Kind, Callable[[Job], bool]]] = {
    "review": ("review", review.review),
    "validate": ("validate", validate.validate),
    "apply": ("apply", apply.apply),
    "drift": ("drift", drift.drift),
    "sync": ("sync", sync.sync),
}


def run_action(env: Mapping[str, str]) -> int:
    """Run the job and return the exit status. A job that fails keeps its kind in the report."""
    given = {each.name: env.get(f"INPUT_{each.name.upper()}", "") for each in INPUTS}
    kind = _intended_kind(given["mode"], env)
    run = start(read_settings({}), env)  # to report bad settings with
    with ExitStack() as logging_on:
        try:
            run = start(read_settings(given), env)
            logging_on.enter_context(debug_log(run.masker, run.debugging))
            with run.resources:
                job = _open_job(run, read_event(env))
                mode = route(job.event, run.settings.mode, job.branch)
                log.debug("The `%s` event calls for: %s", job.event.name, mode)
                if mode == "nothing":
                    notice = "nothing to do for a closed pull request or a deleted branch"
                    publish(run, Report("validate", notice=notice))
                    return 0
                kind, perform = _JOBS[mode]
                return 0 if perform(job) else 1
        except Exception as error:
            publish(run, Report(kind, (problem_of(error),)))
            return 1


def _intended_kind(mode: str, env: Mapping[str, str]) -> Kind:
    """Return the kind for a failure that comes before the job is chosen."""
    mode = mode.strip().lower()
    if mode not in _JOBS:
        mode = AUTOMATIC.get(env.get("GITHUB_EVENT_NAME", ""), "validate")
    return _JOBS[mode][0]


def _open_job(run: Run, event: Event) -> Job:
    name = event.repository.rpartition("/")[2]
    run = replace(run, repository_name=name, repository_id=event.repository_id)
    api = open_api(event, run.settings.github_token or run.env.get("GITHUB_TOKEN", ""))
    run.resources.callback(api.client.close)
    branch = run.settings.branch.removeprefix("refs/heads/") or commits.default_branch(api)
    return Job(replace(run, branch=branch), api, branch)
