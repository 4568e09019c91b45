"""A removal counts only when a read shows it, and a 404 only when it is the provider's own."""

import pytest

from envbot.providers.account import resolve
from envbot.providers.client import Client
from envbot.standins.server import Response
from tests.providers.support import bare_spec, error_of, in_turn, on, seeded

PAGE = Response(200, b"<html>Welcome</html>")
FOREIGN_404S = [
    Response(404, b"<html>Not Found</html>"),
    Response(404, {"message": "no route matched"}),
    Response(404, {"error": {"code": "ManagedAgentNotOpen"}}),
]
removals = pytest.mark.parametrize("removal", ["archive", "delete"])


@on("qoder")
@removals
@pytest.mark.parametrize("reply", [PAGE, Response(204, None), *FOREIGN_404S], ids=str)
def test_a_removal_that_did_nothing_is_an_error(server, client, removal, reply):
    id = server.add("build")["id"]
    server.intercept = in_turn(reply)
    assert not error_of(getattr(client, removal), id).transient
    assert len(server.active()) == 1


@on("qoder")
@removals
@pytest.mark.parametrize("reply", [PAGE, *FOREIGN_404S], ids=str)
def test_a_gateway_that_answers_everything_confirms_nothing(server, client, removal, reply):
    id = server.add("build")["id"]
    client.list()
    server.intercept = lambda request: reply
    assert error_of(getattr(client, removal), id).problem.code == "provider-error"


@on("qoder")
def test_another_environment_confirms_nothing(server, client):
    id = server.add("build")["id"]
    server.add("old")
    other = server.archive("old")
    server.intercept = lambda request: Response(200, other)
    assert "does not show it as removed" in str(error_of(client.archive, id))


@on("qoder")
@removals
def test_a_removal_may_take_a_moment_to_show(server, client, removal, pauses):
    stale = Response(200, server.add("build"))
    server.intercept = in_turn(None, stale, stale, stale)
    getattr(client, removal)(stale.body["id"])
    assert [seconds for seconds in pauses if seconds >= 0.5] == [0.5, 1, 2]


@on("qoder")
def test_a_delete_is_confirmed_by_a_list_that_lags(server, client):
    build = server.add("build")
    bare_404 = Response(404, None)
    server.intercept = in_turn(None, bare_404, Response(200, {"data": [build]}), bare_404)
    client.delete(build["id"])
    assert len(server.requests) == 5


@on("qoder")
def test_archiving_what_is_gone_is_no_error(server, client):
    id = server.add("build")["id"]
    server.delete("build")
    client.archive(id)
    assert len(server.writes) == 1


def test_the_providers_own_404_needs_no_second_request(server, client):
    client.list()
    assert (client.get("env_gone"), len(server.requests)) == (None, 2)


@on("qoder")
@pytest.mark.parametrize("reply", FOREIGN_404S, ids=str)
def test_any_other_404_is_checked_against_the_list(server, client, reply):
    id = server.add("build")["id"]
    client.list()
    server.intercept = in_turn(reply, None, reply)
    assert error_of(client.get, id).status == 404
    assert client.get("env_gone") is None


def test_a_wrong_address_is_not_taken_for_an_empty_account(server):
    id = server.add("build")["id"]
    env = server.variables | {server.address_variable: server.origin + "/wrong"}
    with Client(resolve(server.name, {}, env)) as client:
        assert error_of(client.get, id).status == error_of(client.delete, id).status == 404


def test_a_tag_that_stays_is_an_error(server, client):
    live = seeded(server, client, bare_spec(client.traits))
    server.intercept = in_turn(Response(200, server.named("build")))
    error = error_of(client.retag, live, {"agents.envbot": None})
    assert "`metadata.agents.envbot`" in str(error)
