import threading
from dataclasses import replace

import pytest

from envbot.github import commits
from envbot.github.api import open_api
from envbot.github.comments import find_comment
from envbot.github.issues import put_issue
from envbot.standins.server import Fault, Response
from tests.github.support import BAD_GATEWAY, fail, problem_of

SLOW_DOWN = {"message": "You have exceeded a secondary rate limit."}


def test_connecting_sends_nothing_and_requests_pin_the_version(hub, api):
    assert hub.requests == []
    commits.tip(api, "main")
    assert [each.headers["x-github-api-version"] for each in hub.requests] == ["2022-11-28"]


@pytest.mark.parametrize("fault", [BAD_GATEWAY, Fault.RESET, Response(429, {})])
def test_a_read_is_tried_again_a_bounded_number_of_times(hub, api, fault):
    fail(hub, "GET", "/main", *[fault] * 3)
    assert commits.tip(api, "main") == hub.tip("main")
    hub.requests.clear()
    hub.intercept = lambda _: fault
    assert problem_of(commits.tip, api, "main").code == "github-error"
    assert len(hub.requests) == 4


@pytest.mark.parametrize(("method", "ending"), [("GET", "/issues"), ("POST", "/issues")])
@pytest.mark.parametrize(("asked", "taken"), [("7", 7), ("3600", 60)])
def test_a_rate_limit_is_waited_out_up_to_a_minute(hub, api, pauses, method, ending, asked, taken):
    fail(hub, method, ending, Response(403, SLOW_DOWN, {"retry-after": asked}))
    assert put_issue(api, "key", "Drift", "text")
    assert pauses == [taken]


def test_a_spent_quota_is_not_blamed_on_permissions(hub, api, pauses):
    spent = Response(403, {"message": "API rate limit exceeded"}, {"x-ratelimit-reset": "9" * 10})
    hub.intercept = lambda _: spent
    problem = problem_of(commits.tip, api, "main")
    assert (problem.code, pauses) == ("github-error", [])
    assert "rate limit" in problem.message


def test_a_refusal_names_the_missing_permission(hub, api):
    del hub.permissions["contents"]
    problem = problem_of(commits.tip, api, "main")
    assert problem.code == "github-permission"
    assert "`contents: read`" in problem.remedy
    assert len(hub.requests) == 1


@pytest.mark.parametrize("token", ["", "expired-0123", "two\nlines"])
def test_a_bad_token_is_a_problem_that_does_not_show_it(api, token):
    problem = problem_of(commits.tip, open_api(api.event, token), "main")
    assert problem.code in ("github-permission", "github-error")
    assert not token or token[-5:] not in repr(problem)


def test_an_address_that_is_none_is_a_problem(api):
    assert problem_of(open_api, replace(api.event, api_url="ftp://127.0.0.1"), "t").code == (
        "github-error"
    )


def test_a_read_that_gets_no_answer_times_out_and_is_sent_again(hub, api, monkeypatch):
    monkeypatch.setattr("envbot.github.api.TIMEOUT", 1)
    over = threading.Event()
    hub.intercept = lambda _: over.wait(30) if len(hub.requests) == 1 else None
    assert commits.tip(open_api(api.event, hub.token), "main") == hub.tip("main")
    over.set()
    assert len(hub.requests) == 2


@pytest.mark.parametrize(
    "reply",
    [
        Response(200, b"<html>"),
        Response(200, b'{"cut'),
        Response(200, {}),
        Response(400, b"<html>"),
        Response(403, b"<html>"),
        Response(400, {"errors": 1}),
        Response(302, None, {"location": "/login"}),
    ],
)
@pytest.mark.parametrize(
    "read",
    [
        commits.default_branch,
        lambda api: commits.tip(api, "main"),
        lambda api: commits.files(api, "0" * 40, []),
        lambda api: commits.blob(api, "0" * 40),
        lambda api: find_comment(api, 1, "key"),
    ],
    ids=["default branch", "tip", "files", "blob", "comment"],
)
def test_a_senseless_reply_is_a_problem_and_never_an_empty_result(hub, api, reply, read):
    hub.intercept = lambda _: reply
    assert problem_of(read, api).code in ("github-error", "github-permission")


def test_the_viewer_is_guessed_only_where_github_will_not_say(hub, api, api_for):
    hub.login = "deployer[bot]"
    fail(hub, "POST", "/graphql", BAD_GATEWAY)
    assert api.viewer == "deployer[bot]"
    hub.intercept = lambda _: Response(403, {"message": "No."})
    assert api_for(hub.push_event()).viewer == "github-actions[bot]"
    hub.intercept = lambda _: BAD_GATEWAY
    assert problem_of(lambda: api_for(hub.push_event()).viewer).code == "github-error"
