"""What release 1.0.0 stored keeps its meaning. The literals were written by that release."""

import pytest

from tests.runs.world import FILE, column, described

STAMP = '{"v":1,"repo":"4242","file":"agents.yaml","key":"%s","fields":"%s"}'
FIRST = {"a": "b_5YrI2DQrJ6Ol3l8sv0", "b": "b_5YwQD5XBJ6Ol3l8sv0"}  # `description: first`
SECOND_A = "b_5YrI2DQrJ6OlOORStW"
RUN = '"key":"0d0a607f4c","run":"https://github.com/example/shop/actions/runs/1"'
# It showed the description `hotfix` of env_00000001 being overwritten.
COMMENT = (
    '<!-- envbot {"v":1,"kind":"report",' + RUN + ',"phase":"%s","seen":["I_MoGZJid6dkUWyR"]} -->'
    "\n\nMerge to apply this."
)
ISSUE = '<!-- envbot {"v":1,"kind":"drift",' + RUN + "} -->\n\n1 drifted"
SYNC_BODY = '<!-- envbot {"v":1,"kind":"sync",' + RUN + "} -->\n\n1 synced"
SYNC_BRANCH = "envbot/sync-0d0a607f4c"
SYNC_MESSAGE = (
    "envbot: sync live edits into agents.yaml\n\n"
    "Envbot-Tree: 4d51e86e7cede20f271516b5bd37b64c13ef4a0d"
)
SYNCED = (
    "version: '1'\nproviders:\n  qoder: {}\n"
    "environments:\n  a:\n    description: hotfix\n  b:\n    description: first\n"
)


def tags(name, fields):
    stamp = STAMP % (name, fields)
    return {"agents.project": "shop", "agents.resource": name, "agents.envbot": stamp}


@pytest.fixture
def world(world):
    world.github.commit("main", world.files(described(a="first", b="first")))
    for name, fields in FIRST.items():
        world.cloud.add(name, description="first", metadata=tags(name, fields))
    return world


def commented(world, phase="review", **descriptions):
    number = world.open(described(**{"a": "second", "b": "first", **descriptions}))
    world.github.add_comment(number, COMMENT % phase, world.github.login)
    return number


def test_its_stamps_show_no_drift_and_are_not_rewritten(world):
    assert (world.deploy().status, world.cloud.writes) == (0, [])
    assert world.nightly().outputs["has_drift"] == "false"


def test_its_stamps_still_tell_pending_work_from_an_edit_and_find_an_orphan(world):
    world.github.commit("main", world.files(described(a="lost", b="first")))
    world.edit("b", "hotfix")
    result = world.merge(world.open(files={"README.md": "Hello"}))
    assert column(result, "outcome") == {"a": "applied", "b": "left_alone"}
    world.github.commit("main", world.files(described(a="lost")))
    assert column(world.nightly(), "action")["b"] == "orphan"


def test_its_duplicated_stamp_marks_a_copy_also_after_the_original_is_archived(world):
    copy = dict(world.cloud.duplicate("a", "copy"))
    assert world.push(described(b="first")).status == 0
    assert world.dispatch(mode="apply", prune=True, overwrite=True).status == 0
    assert world.cloud.named("copy") == copy


def test_an_environment_that_it_created_again_is_no_copy_of_the_archived_one(world):
    world.cloud.archive("a")
    world.cloud.add("renamed", description="first", metadata=tags("a", FIRST["a"]))
    assert column(world.nightly(), "action") == {"a": "update", "b": "none"}


@pytest.mark.parametrize("run_is_lost", [False, True])
def test_its_comment_gives_consent_once_and_is_edited_in_place(world, run_is_lost):
    world.edit("a", "hotfix")
    number = commented(world)
    world.github.merge(number)
    if run_is_lost:
        world.github.commit("main", world.files(described(a="second", b="second")))
    assert (world.deploy().status, world.live()["a"]) == (0, "second")
    assert "updated" in world.comment(number)
    world.edit("a", "hotfix")
    world.push(described(a="third", b="first"))
    assert world.live()["a"] == "hotfix"


@pytest.mark.parametrize("phase", ["review", "incomplete", "applied"])
@pytest.mark.parametrize("later", [None, "third"])
def test_consent_that_it_used_is_not_used_again_whatever_its_comment_says(world, phase, later):
    world.github.merge(commented(world, phase))
    world.cloud.edit("a", {"description": "hotfix", "metadata": tags("a", SECOND_A)})
    if later:
        world.github.commit("main", world.files(described(a=later, b="first")))
    assert (world.deploy().status, world.live()["a"]) == (1, "hotfix")


def test_its_comment_neither_limits_a_removal_nor_promises_one(world):
    number = world.open(described(a="first"))
    world.github.add_comment(number, COMMENT % "review", world.github.login)
    world.github.merge(number)
    removal = world.github.push_event()
    assert column(world.merge(world.open(files={"README.md": "x"})), "action")["b"] == "orphan"
    assert (world.run(removal, on_remove="delete").status, set(world.live())) == (0, {"a"})


def test_its_issue_is_edited_and_closed(world):
    number = world.github.open_issue("envbot: drift in agents.yaml", ISSUE, world.github.login)
    world.edit("a", "hotfix")
    world.nightly()
    assert (list(world.github.issues), "hotfix" in world.github.issues[number]["body"]) == (
        [number],
        True,
    )
    world.edit("a", "first")
    world.nightly()
    assert world.github.issues[number]["state"] == "closed"


def test_its_sync_branch_and_pull_request_are_reused(world):
    world.github.commit(SYNC_BRANCH, {FILE: SYNCED}, SYNC_MESSAGE)
    number = world.github.open_pull(SYNC_BRANCH, body=SYNC_BODY, login=world.github.login)
    world.edit("a", "newer")
    assert (world.dispatch().status, list(world.github.pulls)) == (0, [number])
    assert b"newer" in world.github.read(SYNC_BRANCH, FILE)
    assert "newer" in world.github.pulls[number]["body"]


def test_its_orphans_are_pruned_when_a_teams_whole_folder_is_deleted(world):
    stamp = (STAMP % ("a", FIRST["a"])).replace(FILE, f"team/{FILE}").replace('"a"', '"old"')
    left = {"agents.project": "team", "agents.resource": "old", "agents.envbot": stamp}
    world.cloud.add("old", metadata=left)
    assert column(world.nightly(path="."), "action")["old"] == "orphan"
    assert "old" not in column(world.nightly(path=".", project="shop"), "action")
