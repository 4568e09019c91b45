"""The connection to GitHub: its settings, its retries, and its failures as problems."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import tenacity
from github import Auth, Github, GithubException, GithubRetry, RateLimitExceededException
from github.Repository import Repository

from envbot import __version__
from envbot.core.problems import EnvbotError, Problem
from envbot.github.event import Event

T = TypeVar("T")

API_VERSION = "2022-11-28"  # later versions drop `merge_commit_sha`
TIMEOUT = 30
_ATTEMPTS = 4
_LONGEST_WAIT = 60
_PASSING = (408, 429, *range(500, 600))
_UNFOLLOWED = (302, 303, 307, 308)  # PyGithub would take their empty body for an empty list


class GitHubError(EnvbotError):
    """`again_in` is the seconds to wait where a write may succeed, or has, despite the failure."""

    def __init__(
        self, problem: Problem, status: int | None = None, again_in: float | None = None
    ) -> None:
        super().__init__(problem)
        self.status = status
        self.again_in = again_in


@dataclass(frozen=True)
class Api:
    event: Event
    client: Github
    repository: Repository

    @cached_property
    def viewer(self) -> str:
        """The token's login. `GET /user` refuses the tokens of workflows and apps."""

        def ask() -> str:
            with github_errors("say whose token this is", "contents: read"):
                _, reply = self.client.requester.graphql_query("query { viewer { login } }", {})
                return str(reply["data"]["viewer"]["login"])

        try:
            return retry_write(ask)
        except GitHubError as error:
            if error.again_in is not None:
                raise  # a wrong guess would double the comment
            return "github-actions[bot]"


def open_api(event: Event, token: str) -> Api:
    """Sends nothing. Without a token, only a public repository can be read."""
    with github_errors(f"connect at `{event.api_url}`", "contents: read"):
        client = Github(
            auth=Auth.Token(token.strip()) if token.strip() else None,
            base_url=event.api_url,
            api_version=API_VERSION,
            user_agent=f"envbot/{__version__}",
            timeout=TIMEOUT,
            lazy=True,
            per_page=100,
            seconds_between_requests=None,
            seconds_between_writes=None,
            retry=_ReadRetry(
                total=_ATTEMPTS - 1,
                other=0,
                allowed_methods={"GET"},  # the default sends a POST again, doubling comments
                status_forcelist=[*_PASSING, *_UNFOLLOWED],
                backoff_factor=1,
                max_rate_limit_wait=_LONGEST_WAIT,
            ),
        )
        return Api(event, client, client.get_repo(event.repository))


def pause(seconds: float) -> None:
    """All waiting goes through here, so that tests can take it out."""
    time.sleep(seconds)


@contextmanager
def github_errors(purpose: str, permission: str) -> Iterator[None]:
    """Goes around every use of PyGithub, whose lazy objects send when an attribute is read."""
    try:
        yield
    except EnvbotError:
        raise
    except GithubException as error:
        raise _refusal(error, purpose, permission) from error
    except OSError as error:  # the base of requests' errors
        was_read = getattr(getattr(error, "request", None), "method", None) == "GET"
        problem = _failed(purpose, f"no usable answer came ({type(error).__name__})")
        raise GitHubError(problem, again_in=None if was_read else 0) from error
    except Exception as error:  # PyGithub meets a reply of the wrong shape with any built-in error
        problem = _failed(purpose, f"its answer made no sense ({type(error).__name__})")
        raise GitHubError(problem) from error


def none_on_status(statuses: tuple[int, ...], call: Callable[[], T]) -> T | None:
    """None where GitHub answers with one of these statuses."""
    try:
        return call()
    except (GithubException, GitHubError) as error:
        if error.status in statuses:
            return None
        raise


def retry_write(attempt: Callable[[], T]) -> T:
    """Repeats a write. It may have happened all the same, so `attempt` looks before it creates."""

    def wait(state: tenacity.RetryCallState) -> float:
        asked = _again_in(state.outcome.exception() if state.outcome else None)
        return max(asked or 0, 2.0**state.attempt_number)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: _again_in(error) is not None),
        stop=tenacity.stop_after_attempt(_ATTEMPTS),
        wait=wait,
        sleep=pause,
        reraise=True,
    )(attempt)


def poll(look: Callable[[], T | None], attempts: int) -> T | None:
    """Waits 2, 4, 8, ... seconds for something that GitHub works out in the background."""
    return tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda found: found is None),
        stop=tenacity.stop_after_attempt(attempts),
        wait=tenacity.wait_exponential(multiplier=2, max=30),
        sleep=pause,
        retry_error_callback=lambda _: None,
    )(look)


class _ReadRetry(GithubRetry):
    def sleep(self, response: Any = None) -> None:
        asked = self.get_retry_after(response) if response else None
        pause(min(asked or self.get_backoff_time(), _LONGEST_WAIT))


def _again_in(error: BaseException | None) -> float | None:
    return error.again_in if isinstance(error, GitHubError) else None


def _refusal(error: GithubException, purpose: str, permission: str) -> GitHubError:
    status, headers = error.status, error.headers or {}
    data = error.data if isinstance(error.data, dict) else {}
    errors = data["errors"] if isinstance(data.get("errors"), list) else []
    details = [each.get("message") if isinstance(each, dict) else each for each in errors]
    said = ": ".join(str(part) for part in (status, data.get("message"), *details) if part)
    said = " ".join(said.split())[:300].rstrip(".")
    limited = isinstance(error, RateLimitExceededException) or "retry-after" in headers
    if limited or status in _PASSING:
        asked = str(headers.get("retry-after", _LONGEST_WAIT if limited else 0))
        wait = min(int(asked), _LONGEST_WAIT) if asked.isdecimal() else _LONGEST_WAIT
        return GitHubError(_failed(purpose, said), status, wait)
    if status in (401, 403):
        remedy = (
            f"Add `{permission}` to the workflow's `permissions`."
            if status == 403
            else f"Set `github_token` to a valid token that has `{permission}`."
        )
        message = f"GitHub refused to {purpose} ({said})."
        return GitHubError(Problem("github-permission", message, remedy), status)
    return GitHubError(_failed(purpose, said), status)


def _failed(purpose: str, cause: str) -> Problem:
    return Problem(
        "github-error",
        f"GitHub failed to {purpose}: {cause}.",
        "Run the job again. If it keeps failing, check GitHub's status and `github_token`.",
    )
