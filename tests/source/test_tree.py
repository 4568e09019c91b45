import pytest

from envbot.core.problems import EnvbotError, Problem
from envbot.declaration.load import load
from envbot.source.git import merge_preview
from envbot.source.tree import Snapshot
from tests.declaration.support import CONTEXT
from tests.source.support import commit, write


def test_a_snapshot_fetches_only_what_the_checkout_has_changed(tmp_path):
    write(tmp_path, {"same.yaml": "one", "edited.yaml": "two"})
    commit(tmp_path)
    write(tmp_path, {"edited.yaml": "three"})
    tree = Snapshot(merge_preview(tmp_path, "HEAD")[1].entries, lambda sha: b"fetched", tmp_path)
    assert [tree.read(f"{n}.yaml") for n in ("same", "edited", "no")] == [b"one", b"fetched", None]


def test_a_failed_download_is_never_a_missing_file():
    def fail(sha):
        raise EnvbotError(Problem("git-failed", "No answer."))

    with pytest.raises(EnvbotError, match="No answer"):
        load(Snapshot({"a.yaml": ("100644", "0")}, fail), ["."], CONTEXT)
