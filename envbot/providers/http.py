"""Connections, pacing and retries: the same for every provider."""

import ssl
import threading
import time
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TypeVar

import httpx
import tenacity

from envbot import __version__
from envbot.providers.account import Account
from envbot.providers.errors import ProviderError

T = TypeVar("T")

ATTEMPTS = 5
LONGEST_WAIT = 60.0
TIMEOUT = httpx.Timeout(30, connect=10)
_BACKOFF = tenacity.wait_exponential(multiplier=0.5, max=8) + tenacity.wait_random(0, 0.5)
_HEADROOM = 1.025  # requests sent exactly at the limit arrive, now and then, just over it


def pause(seconds: float, stop: threading.Event | None) -> None:
    """Every wait goes through here."""
    (stop or threading.Event()).wait(seconds)


def new_client(account: Account) -> httpx.Client:
    return httpx.Client(
        headers={"accept": "application/json", "user-agent": f"envbot/{__version__}"}
        | dict(account.headers),
        timeout=TIMEOUT,
        follow_redirects=False,
        trust_env=not account.loopback,  # a proxy would be handed the credential in the clear
        verify=_ssl_context(),
    )


@cache
def _ssl_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class Pacer:
    """Spaces requests evenly, whichever threads send them. The first never waits."""

    def __init__(self, per_second: float) -> None:
        self._interval = _HEADROOM / per_second
        self._next = float("-inf")
        self._lock = threading.Lock()

    def wait(self) -> None:
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._next)
            self._next = turn + self._interval
        if turn > now:
            pause(turn - now, None)  # cut short, the waiting requests would all leave at once


def retrying(call: Callable[[], T], stop: threading.Event | None) -> T:
    """Calls again after a transient failure, unless a nested `retrying` gave up on it."""
    failure: BaseException | None = None

    def wait(state: tenacity.RetryCallState) -> float:
        nonlocal failure
        failure = state.outcome.exception() if state.outcome else None
        asked = failure.retry_after if isinstance(failure, ProviderError) else None
        return min(asked, LONGEST_WAIT) if asked else _BACKOFF(state)

    def sleep(seconds: float) -> None:
        pause(seconds, stop)
        if failure and stop and stop.is_set():
            raise failure

    try:
        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(_worth_retrying),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=wait,
            sleep=sleep,
            reraise=True,
        )(call)
    except ProviderError as error:
        error.exhausted = True
        raise


def _worth_retrying(error: BaseException) -> bool:
    return isinstance(error, ProviderError) and error.transient and not error.exhausted


def retry_after(headers: httpx.Headers) -> float | None:
    """The wait that a reply asks for, in seconds."""
    readers: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    ]
    for read in readers:
        try:
            seconds = read()
        except (KeyError, ValueError, OverflowError):
            continue
        if seconds > 0:
            return seconds
    return None
