import pytest

from envbot.github import commits
from envbot.github.comments import CommentState, find_comment, put_comment
from envbot.github.pulls import Comparison, comparison, merged_pull
from envbot.standins.github import shapes
from envbot.standins.server import Response
from tests.github.support import fail

EVENTS = ["pull_request", "pull_request_target"]


def compare(api):
    return comparison(api, api.event)


def not_yet_merged(hub, number, stale=None):
    return Response(200, shapes.pull(hub, number) | {"merge_commit_sha": stale, "mergeable": None})


@pytest.mark.parametrize("name", EVENTS)
def test_a_branch_that_is_behind_is_judged_by_its_merge(hub, api_for, number, name):
    base = hub.commit("main", {"theirs.yaml": "merged meanwhile"})
    found = compare(api_for(hub.pull_request_event(number, name)))
    assert found == Comparison(base, hub.test_merge(number), merged=True, current=True)
    assert hub.read(found.head, "theirs.yaml") == b"merged meanwhile"
    assert len(hub.requests) == 2


@pytest.mark.parametrize("name", EVENTS)
@pytest.mark.parametrize(
    "later",
    [
        lambda hub, number: hub.commit("topic", {"more": "work"}),
        lambda hub, number: hub.merge(number, "squash"),
        lambda hub, number: hub.close(number),
    ],
    ids=["pushed", "merged", "closed"],
)
def test_a_late_run_compares_its_own_commit_and_knows_it(hub, api_for, number, pauses, name, later):
    api = api_for(hub.pull_request_event(number, name))
    later(hub, number)
    found = compare(api)
    assert (found.current, pauses) == (False, [])
    assert hub.read(found.base, "agents.yaml") == b"old\n"
    assert set(hub.git.files(found.head)) == {"agents.yaml"}


def test_a_test_merge_of_an_earlier_head_is_waited_out(hub, api_for, number, pauses):
    stale = hub.test_merge(number)
    hub.commit("topic", {"more": "work"})
    api = api_for(hub.pull_request_event(number, "pull_request_target"))
    fail(hub, "GET", "/pulls/1", not_yet_merged(hub, number, stale), not_yet_merged(hub, number))
    assert compare(api).head == hub.test_merge(number)
    assert len(pauses) == 2


def test_without_a_test_merge_an_up_to_date_branch_is_its_own(hub, api_for, number):
    api = api_for(hub.pull_request_event(number, "pull_request_target"))
    fail(hub, "GET", "/pulls/1", *[not_yet_merged(hub, number)] * 9)
    assert compare(api) == Comparison(hub.tip("main"), hub.tip("topic"), True, True)


def test_a_conflicting_branch_is_compared_with_where_it_began(hub, api_for, number, pauses):
    began = hub.tip("main")
    hub.commit("main", {"agents.yaml": "theirs\n"})
    api = api_for(hub.pull_request_event(number, "pull_request_target"))
    assert (compare(api), pauses) == (Comparison(began, hub.tip("topic"), False, True), [])


def test_reviewing_one_file_again_takes_eight_requests(hub, api, api_for, number):
    note = CommentState("key", "review", "run")
    put_comment(api, number, None, note, "before")
    hub.requests.clear()
    api = api_for(hub.pull_request_event(number))
    found = compare(api)
    base = commits.files(api, found.base, [""])
    commits.files(api, found.head, [""])
    commits.blob(api, base["agents.yaml"][1])
    put_comment(api, number, find_comment(api, number, "key"), note, "after")
    assert len(hub.requests) == 8


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_the_merged_pull_request_is_found(hub, api, number, method):
    found = merged_pull(api, hub.merge(number, method), "main", patient=False)
    assert found.number == number
    assert f"{found.merged_at:%FT%TZ}" == hub.pulls[number]["merged_at"]


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_the_commit_message_bridges_a_lagging_look_up(hub, api, number, pauses, method):
    hub.lookup_lag = 99
    assert merged_pull(api, hub.merge(number, method), "main", patient=True).number == number
    assert pauses == []


def test_only_a_patient_look_up_outlasts_the_lag(hub, api, number):
    sha, hub.lookup_lag = hub.merge(number, "rebase"), 4
    assert merged_pull(api, sha, "main", patient=False) is None
    assert merged_pull(api, sha, "main", patient=True).number == number


@pytest.mark.parametrize("message", ["Direct", "Borrowed (#1)", "An issue (#77)"])
def test_a_direct_push_has_no_pull_request_whatever_it_says(hub, api, number, pauses, message):
    hub.merge(number)
    assert merged_pull(api, hub.commit("main", {"a": "a"}, message), "main", patient=True) is None
    assert sum(pauses) == 60


def test_an_open_pull_request_or_one_merged_elsewhere_does_not_count(hub, api, number):
    assert merged_pull(api, hub.tip("topic"), "main", patient=False) is None
    assert merged_pull(api, hub.merge(number), "release", patient=False) is None
