import pytest

from envbot.github import commits
from envbot.standins.github import Symlink
from envbot.standins.server import Response
from tests.github.support import problem_of


def test_the_default_branch_is_asked_for_only_when_the_event_lacks_it(hub, api, api_for):
    assert (commits.default_branch(api_for(hub.push_event())), len(hub.requests)) == ("main", 0)
    assert (commits.default_branch(api), len(hub.requests)) == ("main", 1)


@pytest.mark.parametrize("branch", ["release/1.0", "fix#1", "ünï"])
def test_the_tip_of_any_branch_is_read(hub, api, branch):
    sha = hub.commit(branch, {"a": "a"})
    assert commits.tip(api, branch) == sha


def test_one_request_lists_a_commit_and_blobs_keep_their_bytes(hub, api):
    data = b"\xef\xbb\xbf\xff\r\n" * 100
    sha = hub.commit("main", {"a/b/c.yaml": data, "empty": "", "link": Symlink("a")})
    found = commits.files(api, sha, ["a"])
    assert len(hub.requests) == 1
    assert {path: (mode, commits.blob(api, blob)) for path, (mode, blob) in found.items()} == {
        "a/b/c.yaml": ("100644", data),
        "empty": ("100644", b""),
        "link": ("120000", b"a"),
    }


@pytest.mark.parametrize("content", ["", "b3RoZXI=", "a", "é"])
def test_a_file_with_other_content_than_its_hash_says_is_refused(hub, api, content):
    hub.intercept = lambda _: Response(200, {"content": content})
    assert "not that file" in problem_of(commits.blob, api, hub.git.add_blob(b"text")).message


def test_an_unknown_commit_has_no_listing(api):
    assert commits.files(api, "f" * 40, [""]) is None


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        (["top"], {"top"}),
        (["ops/envs"], {"top", "ops/note", "ops/envs/a", "ops/envs/deep/b", "ops/envs/deep/c"}),
        (["ops/envs/a"], {"top", "ops/note", "ops/envs/a"}),
        (["."], None),
    ],
)
def test_a_large_repository_is_walked_only_where_needed(hub, api, folders, expected):
    paths = {"top", "ops/note", "ops/envs/a", "ops/envs/deep/b", "ops/envs/deep/c", "ops/envs2/x"}
    paths |= {"vendor/a/b", "vendor/c/d"}
    sha = hub.commit("main", dict.fromkeys(paths, "text"))
    hub.tree_limit = 3
    listing = commits.list_files(api, sha, folders)
    assert set(listing.files) == (expected or paths)
    inside_unlisted = {p for p in paths if any(p.startswith(f"{f}/") for f in listing.unlisted)}
    assert inside_unlisted == paths - set(listing.files)


def test_a_folder_that_cannot_be_listed_whole_is_an_error(hub, api):
    sha = hub.commit("main", {"envs/a": "", "envs/b": "", "envs/c": ""})
    hub.tree_limit = 2
    assert "`envs`" in problem_of(commits.files, api, sha, ["envs"]).message
