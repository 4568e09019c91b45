"""This HTTP server runs every stand-in. It speaks JSON on loopback, with faults on demand."""

import json
import socket
import socketserver
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from http.server import BaseHTTPRequestHandler
from typing import Any, Self
from urllib.parse import parse_qsl

_DRIP_INTERVAL = 0.02  # seconds between two bytes


@dataclass(frozen=True)
class Request:
    """This is a request as a stand-in received it."""

    method: str
    path: str  # as sent: still percent-encoded, without the query
    query: dict[str, str]
    headers: dict[str, str]  # names in lower case
    body: Any  # parsed JSON, or None
    query_pairs: tuple[tuple[str, str], ...] = ()  # `query` has only the last of a repeated key

    def values(self, key: str) -> list[str]:
        """Return every value that the query gives a key."""
        return [value for name, value in self.query_pairs if name == key]


@dataclass(frozen=True)
class Response:
    """This is a reply for a stand-in to send."""

    status: int
    body: Any  # sent as JSON; bytes go as they are, and None is an empty body
    headers: Mapping[str, str] = field(default_factory=dict)
    fault: "Fault | None" = None  # how it drips, if it does


class Fault(Enum):
    """An interceptor returns one of these to make the connection misbehave."""

    RESET = auto()  # drop the connection; nothing is done
    LOSE_REPLY = auto()  # do it, then drop the connection
    DRIP_HEADERS = auto()  # do it, then send the last header a byte at a time
    DRIP_BODY = auto()  # do it, send the headers, then send the body a byte at a time


class StandIn(ABC):
    """A stand-in serves from `__enter__` to `__exit__`, and records every request."""

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.latency = 0.0
        # Called outside the lock, so it may block or change the stand-in.
        self.intercept: Callable[[Request], Response | Fault | None] | None = None
        self.lock = threading.RLock()

    @abstractmethod
    def handle(self, request: Request) -> Response:
        """Return the service's reply to a request. The caller holds `lock`."""

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self._server.server_address[1]}"

    def __enter__(self) -> Self:
        self._server = _Server(self)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request: Request) -> Response | None:
        """Return the reply with its body encoded, or None to drop the connection."""
        self.requests.append(request)
        if self.latency:
            time.sleep(self.latency)
        verdict = self.intercept(request) if self.intercept else None
        if verdict is Fault.RESET:
            return None
        with self.lock:  # a body may share objects with the stored state, so encode it here too
            response = verdict if isinstance(verdict, Response) else self.handle(request)
            data = _encode(response.body)
        if verdict is Fault.LOSE_REPLY:
            return None
        fault = verdict if isinstance(verdict, Fault) else None
        return Response(response.status, data, response.headers, fault)


def _encode(body: Any) -> bytes:
    if body is None:
        return b""
    if isinstance(body, bytes):
        return body
    return json.dumps(body).encode()


class _Server(socketserver.ThreadingTCPServer):
    """This listens on a free port, and cuts its open connections when it closes."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, stand_in: StandIn) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.stand_in = stand_in
        self.connections: set[socket.socket] = set()

    def server_close(self) -> None:
        super().server_close()
        for connection in list(self.connections):  # kept-alive ones would go on being served
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    """This carries one connection's requests to the stand-in, and its replies back."""

    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with suppress(ConnectionError):
                super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _serve(self) -> None:
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        try:
            body = json.loads(data) if data else None
        except ValueError:
            self.send_error(400, "The body is not JSON")
            return
        path, _, query = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        pairs = tuple(parse_qsl(query))
        request = Request(self.command, path, dict(pairs), headers, body, pairs)
        response = self.server.stand_in.answer(request)
        if response is None:
            self.close_connection = True
        else:
            self._send(response)

    def _send(self, response: Response) -> None:
        self.send_response(response.status)
        given = {name.lower(): value for name, value in response.headers.items()}
        defaults = {"content-type": "application/json", "content-length": str(len(response.body))}
        for name, value in (defaults | given).items():
            self.send_header(name, value)
        if response.fault is Fault.DRIP_HEADERS:
            self.flush_headers()
            self._drip(b"x-filler: " + b"." * 100 + b"\r\n\r\n")
        else:
            self.end_headers()
        if response.fault is Fault.DRIP_BODY:
            self._drip(response.body)
        else:
            self.wfile.write(response.body)

    def _drip(self, data: bytes) -> None:
        for byte in data:
            time.sleep(_DRIP_INTERVAL)
            self.wfile.write(bytes([byte]))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve
