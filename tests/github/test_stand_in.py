import subprocess

import httpx
import pytest

from envbot.standins.github import Conflict, Symlink


@pytest.fixture
def client(hub):
    headers = {"authorization": f"Bearer {hub.token}"}
    with httpx.Client(base_url=hub.origin, headers=headers) as client:
        yield client


def test_trees_have_the_hashes_that_git_gives_them(hub, runner):
    sha = hub.commit("main", {"a/b": "1", "a.b": b"\0\xff", "a0": "", "link": Symlink("a/b")})
    workspace = runner.prepare(hub.push_event())["GITHUB_WORKSPACE"]
    for command in (["init", "-q"], ["add", "."], ["write-tree"]):
        output = subprocess.check_output(["git", *command], cwd=workspace, text=True)
    assert output.strip() == hub.git.tree_of(sha)


@pytest.mark.parametrize(("method", "parents"), [("merge", 2), ("squash", 1), ("rebase", 1)])
def test_a_merge_keeps_both_sides(hub, method, parents):
    hub.commit("main", {"file": "a\nb\nc\nd\n", "gone": "x"})
    hub.commit("topic", {"file": "A\nb\nc\nd\n"})
    hub.commit("topic", {"gone": None})
    before = hub.commit("main", {"file": "a\nb\nc\nD\n"})
    sha = hub.merge(hub.open_pull("topic"), method)
    assert (hub.read("main", "file"), list(hub.git.files(sha))) == (b"A\nb\nc\nD\n", ["file"])
    assert len(hub.git.commits[sha].parents) == parents
    assert (hub.push_event().payload["before"], hub.push_event().sha) == (before, sha)


def test_a_conflict_starts_no_run_and_cannot_be_merged(hub, number):
    hub.commit("main", {"agents.yaml": "theirs\n"})
    for action in (hub.pull_request_event, hub.merge):
        with pytest.raises(Conflict):
            action(number)
    assert hub.pulls[number]["state"] == "open"


def test_it_refuses_what_github_refuses(hub, client, number):
    home = f"/repos/{hub.repository}"
    double = {"head": "topic", "base": "main", "title": "Again"}
    replies = [
        client.get("/user"),
        client.get(home, headers={"authorization": "Bearer other"}),
        client.get("/repos/example/other"),
        client.post(f"{home}/pulls", json=double),
        client.post(f"{home}/issues", json={}),
        client.patch(f"{home}/git/refs/heads/topic", json={"sha": hub.tip("main")}),
    ]
    assert [reply.status_code for reply in replies] == [403, 401, 404, 422, 422, 422]
