import pytest

from envbot.core.problems import EnvbotError
from envbot.source.git import find_root, merge_preview, repository_name
from tests.source.support import commit, git, write


def test_a_base_is_its_tip_and_the_working_files_must_merge_into_it(tmp_path):
    write(tmp_path, {"a.yaml": "fork"})
    commit(tmp_path)
    git(tmp_path, "branch", "topic")
    write(tmp_path, {"a.yaml": "later"})
    commit(tmp_path)
    git(tmp_path, "switch", "topic")
    write(tmp_path, {"a.yaml": "mine"})
    merged, base = merge_preview(tmp_path, "main")
    assert base.read("a.yaml") == b"later"
    with pytest.raises(EnvbotError, match="conflicts"):
        merged.read("a.yaml")
    for ref in ("nowhere", "--all"):
        with pytest.raises(EnvbotError, match="knows no commit"):
            merge_preview(tmp_path, ref)


def test_the_root_and_the_repository_s_name(tmp_path, monkeypatch):
    write(tmp_path, {"a/b.yaml": ""})
    commit(tmp_path)
    assert find_root(tmp_path / "a/b.yaml") == tmp_path.resolve()
    assert repository_name(tmp_path, {}) == tmp_path.name
    monkeypatch.setattr("os.path.ismount", lambda path: True)
    assert repository_name(tmp_path, {}) == ""
    git(tmp_path, "remote", "add", "origin", "git@example.com:team/shop.git")
    assert repository_name(tmp_path, {}) == "shop"
    assert repository_name(tmp_path, {"GITHUB_REPOSITORY": "team/store"}) == "store"
