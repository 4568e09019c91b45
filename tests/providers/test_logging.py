"""The debug log shows each request, and a bug of envbot's own is not blamed on the provider."""

import logging
import re

import httpx
import pytest

from envbot.providers import replies
from envbot.standins.server import Fault, Response
from tests.providers.support import error_of, in_turn, on

EMPTY = {"data": []}


@pytest.fixture
def logged(caplog):
    """Return a function that gives the log's lines, with their times made the same."""
    caplog.set_level(logging.DEBUG, "envbot")
    return lambda: [re.sub(r"[\d.]+ (m?s)\b", r"N \1", line) for line in caplog.messages]


def test_a_request_is_logged_without_its_address_or_credential(server, client, logged):
    id = server.add("build")["id"]
    client.get(id)
    assert logged() == [f"{server.name} GET {server.collection}/{id}: HTTP 200, N ms"]


@on("qoder")
@pytest.mark.parametrize(
    ("reply", "ending"),
    [
        (Response(200, EMPTY, {"request-id": "req_1"}), ", request id req_1"),
        (Response(200, EMPTY, {"X-Request-Id": "req_1"}), ", request id req_1"),
        (Response(200, EMPTY | {"request_id": "req_1"}), ", request id req_1"),
        (Response(200, EMPTY | {"requestId": "req_1"}), ", request id req_1"),
        (Response(200, EMPTY | {"requestId": "stand-in-qoder-credential"}), ", request id ***"),
        (Response(200, EMPTY | {"requestId": "1\n::error::\x1b"}), ""),
        (Response(200, EMPTY | {"requestId": ["req_1"]}), ""),
    ],
)
def test_the_request_id_is_logged_if_it_is_one(server, client, logged, reply, ending):
    server.intercept = in_turn(reply)
    client.list()
    assert logged() == [f"qoder GET /environments: HTTP 200, N ms{ending}"]


@on("qoder")
def test_failures_waits_and_giving_up_are_logged(server, client, logged):
    server.intercept = lambda request: Fault.RESET
    for _ in range(3):
        error_of(client.list)
    assert logged()[:2] == [
        "qoder GET /environments: the connection broke (RemoteProtocolError), N ms",
        "qoder: waiting N s before attempt 2 of 5",
    ]
    assert logged()[-2:] == [
        "qoder: giving up on a call: "
        "Could not reach Qoder to list environments: the connection broke.",
        "qoder: giving up on the account after 3 failed calls in a row",
    ]


@on("qoder")
def test_a_bug_in_reading_a_reply_is_not_the_providers_fault(server, client, monkeypatch):
    server.add("build")
    monkeypatch.setattr(replies, "to_live", lambda body, traits: body["misspelt"])
    with pytest.raises(KeyError, match="misspelt"):
        client.list()


@on("qoder")
def test_a_bug_in_making_a_request_is_not_the_providers_fault(server, client):
    live = client.get(server.add("build")["id"])
    with pytest.raises(httpx.LocalProtocolError):
        client.create(live.spec, {}, "not\na header")
