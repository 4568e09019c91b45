"""One account's environments. Reads retry; a write is one attempt, which the caller may wrap."""

import builtins
import json
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx

from envbot.core.model import Live, Spec
from envbot.core.problems import Problem
from envbot.providers import PROVIDERS, http
from envbot.providers.account import Account
from envbot.providers.base import Body
from envbot.providers.errors import ProviderError
from envbot.providers.replies import Replies

T = TypeVar("T")

MOST_PAGES = 10_000


class Client:
    """Safe to share between threads. Setting `stop` ends any retrying."""

    def __init__(self, account: Account, stop: threading.Event | None = None) -> None:
        self._provider = PROVIDERS[account.provider]
        self.traits = self._provider.traits
        self._url = account.address + self._provider.path
        self._stop = stop
        self._replies = Replies(account)
        self._reads = http.Pacer(self.traits.reads_per_second)
        self._writes = http.Pacer(self.traits.writes_per_second)
        try:
            self._http = http.new_client(account)
        except (ImportError, OSError, ValueError, httpx.InvalidURL):
            raise ProviderError(
                Problem(
                    "provider-unreachable",
                    f"The proxy or certificate settings cannot be used for {self.traits.title}.",
                    "Check `HTTPS_PROXY`, `ALL_PROXY`, `NO_PROXY` and `SSL_CERT_FILE`.",
                )
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def retrying(self, call: Callable[[], T]) -> T:
        return http.retrying(call, self._stop)

    def wait(self, seconds: float) -> None:
        """Wait for so many seconds, or until `stop` is set."""
        http.pause(seconds, self._stop)

    def list(self) -> builtins.list[Live]:
        """Return every environment that is not archived, or raise; never return only some."""
        return [live for live in self._read_pages({}) if not live.archived]

    def list_archived(self) -> builtins.list[Live]:
        """Return every archived environment. A provider that cannot archive is not asked."""
        if not self.traits.archive:
            return []
        return [live for live in self._read_pages({"include_archived": "true"}) if live.archived]

    def _read_pages(self, filters: Mapping[str, str]) -> builtins.list[Live]:
        found: dict[str, Live] = {}
        cursor: dict[str, str] = {}
        seen: set[tuple[str, ...]] = set()
        for _ in range(MOST_PAGES):
            query = {"limit": str(self._provider.page_size), **filters, **cursor}
            body = self.retrying(partial(self._send, "GET", "", "list environments", query=query))
            page, cursor = self._replies.page(body)
            found.update((live.id, live) for live in page)
            if not cursor:
                return list(found.values())
            if tuple(cursor.values()) in seen:
                break
            seen.add(tuple(cursor.values()))
        raise self._replies.malformed("leads from page to page without end")

    def get(self, id: str) -> Live | None:
        """None if there is no such environment. An archived one is returned, marked so."""
        try:
            body = self.retrying(partial(self._send, "GET", _path(id), "read an environment"))
        except ProviderError as error:
            if error.status == 404:
                return None
            raise
        return self._replies.live(body)

    def stages(self, live: Spec, wanted: Spec) -> builtins.list[Spec]:
        return self._provider.stages(live, wanted)

    def create(self, spec: Spec, tags: Mapping[str, str], idempotency_key: str) -> Live:
        body = self._provider.create_body(spec, tags)
        return self._write("", "create an environment", body, idempotency_key)

    def update(self, live: Live, spec: Spec, tags: Mapping[str, str]) -> Live:
        """`live` has to be fresh: what is cleared and what is carried over come from it."""
        body = self._provider.update_body(live, spec, tags)
        return self._write(_path(live.id), "update an environment", body)

    def retag(self, live: Live, tags: Mapping[str, str | None]) -> Live:
        """Changes only these metadata keys; None removes one."""
        body = self._provider.retag_body(live, tags)
        return self._write(_path(live.id), "tag an environment", body)

    def archive(self, id: str) -> None:
        body = self._provider.archive_body()
        self._send("POST", _path(id) + "/archive", "archive an environment", body=body)

    def delete(self, id: str) -> None:
        try:
            self._send("DELETE", _path(id), "delete an environment")
        except ProviderError as error:
            if error.status != 404:
                raise

    def _write(self, path: str, doing: str, body: Body, key: str | None = None) -> Live:
        headers = self._provider.write_headers(body, key)
        return self._replies.live(self._send("POST", path, doing, headers=headers, body=body))

    def _send(
        self,
        method: str,
        path: str,
        doing: str,
        *,
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        body: Body | None = None,
    ) -> Any:
        content = None
        if body is not None:
            content = json.dumps(body)  # escaped to ASCII, so that any string can be sent
            headers = {"content-type": "application/json", **(headers or {})}
        (self._reads if method == "GET" else self._writes).wait()
        try:
            response = self._http.request(
                method, self._url + path, params=query, headers=headers, content=content
            )
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise self._replies.unreachable(error, doing) from None
        return self._replies.body(response, doing)


def _path(id: str) -> str:
    # Dots too: an id of `..` would be resolved as a step up.
    return "/" + quote(id, safe="", errors="replace").replace(".", "%2E")
