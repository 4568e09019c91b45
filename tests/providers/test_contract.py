"""Holds every request that envbot sends to a recorded copy, so that a change shows in review.

The cassettes are recorded from the stand-ins, never from a live API. To record them again:

    ENVBOT_RECORD=1 pytest tests/providers/test_contract.py
"""

import os
import re
from pathlib import Path

import vcr

from tests.providers.support import TAGS, bare_spec, full_spec

CASSETTES = Path(__file__).with_name("cassettes")
RECORDING = os.environ.get("ENVBOT_RECORD") == "1"
CREDENTIALS = ("authorization", "x-api-key")
INCIDENTAL = ("host", "user-agent", "accept-encoding", "connection", "content-length")


def without_port(request):
    request.uri = re.sub(r":\d+/", "/", request.uri, count=1)
    return request


def without_times(response):
    response["headers"] = {"content-type": ["application/json"]}
    body = response["body"]
    body["string"] = re.sub(rb"\d{4}-\d\d-\d\dT[\d:.]+Z", b"2026-01-01T00:00:00Z", body["string"])
    return response


def test_the_requests_are_those_on_record(server, client):
    path = CASSETTES / f"{server.name}.yaml"
    if RECORDING:
        path.unlink(missing_ok=True)
    with vcr.use_cassette(
        str(path),
        record_mode="once" if RECORDING else "none",
        match_on=("method", "path", "query", "headers", "body"),
        filter_headers=[*((name, "hidden") for name in CREDENTIALS), *INCIDENTAL],
        before_record_request=without_port,
        before_record_response=without_times,
    ) as cassette:
        full, bare = full_spec(client.traits), bare_spec(client.traits)
        assert client.list() == []
        live = client.create(full, TAGS, "key")
        assert client.get(live.id).spec == full
        live = client.update(live, bare, TAGS)
        assert live.spec == bare
        assert "agents.envbot" not in client.retag(live, {"agents.envbot": None}).tags
        client.archive(live.id)
        client.delete(live.id)
        assert RECORDING or (cassette.all_played and not server.requests)
    assert server.token not in path.read_text()
