"""One life cycle on every provider, and runs over several providers and files."""

import threading

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from envbot.providers import TRAITS
from tests.runs.world import column, described, envbot, failure, project

SEEDED = settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
SINGLE = "name: {name}\ndescription: {text}\nconfig:\n  type: cloud\n"


def entries(traits):
    words = st.sampled_from(["a", "b", "no", "1.10", "é汉"])
    hosts = st.lists(st.sampled_from(["a.example.com", "*.example.org"]), max_size=3)
    options = {
        "packages": st.dictionaries(st.sampled_from(traits.managers), st.lists(words, max_size=3))
    }
    if traits.script_bytes:
        options["setup_script"] = st.sampled_from(["", "true", "true\n", " echo é \t\n\n"])
    if traits.limited_networking:
        flags = dict.fromkeys(("allow_package_managers", "allow_mcp_servers"), st.booleans())
        options["networking"] = st.fixed_dictionaries(
            {"type": st.just("limited")}, optional={"allowed_hosts": hosts, **flags}
        )

    def allowed(config):
        networking = config.get("networking", {"allow_package_managers": True})
        needs_flag = traits.packages_need_flag and any(config.get("packages", {}).values())
        return not needs_flag or networking.get("allow_package_managers")

    return st.fixed_dictionaries(
        {"config": st.fixed_dictionaries({}, optional=options).filter(allowed)},
        optional={"description": words | st.just(" "), "metadata": st.dictionaries(words, words)},
    )


@SEEDED
@given(st.data())
def test_apply_leaves_an_empty_plan_and_a_second_apply_writes_nothing(any_world, data):
    world = any_world
    world.cloud.reset()
    names = st.sampled_from(["build", "test"])
    declarations = st.dictionaries(names, entries(TRAITS[world.cloud.name]), min_size=1)
    for environments in (data.draw(declarations), data.draw(declarations)):
        world.apply(environments, "--prune")
        world.cloud.requests.clear()
        assert world.plan().actions == dict.fromkeys(environments, "none")
        world.apply(environments, "--prune")
        assert world.cloud.writes == []


def test_the_whole_life_cycle(any_world):
    world, traits = any_world, TRAITS[any_world.cloud.name]
    config = {"packages": {"pip": ["last-package"]}}
    entry = {"description": "last-words", "metadata": {"team": "last-value"}, "config": config}
    removals = [(config, "packages"), (entry, "description"), (entry["metadata"], "team")]
    if traits.script_bytes:
        config["setup_script"] = "echo last-script\n"
        removals.append((config, "setup_script"))
    if traits.limited_networking:
        limits = {"allowed_hosts": ["last-host.example.com"], "allow_package_managers": True}
        config["networking"] = {"type": "limited", **limits}
        removals += [(config["networking"], key) for key in limits]
    assert world.push({"build": entry}).status == 0
    for parent, key in removals:
        del parent[key]
        assert column(world.merge(world.reviewed({"build": entry})), "outcome") == {
            "build": "applied"
        }
        assert column(world.nightly(), "action") == {"build": "none"}
    assert "last-" not in str(world.cloud.named("build"))
    world.edit("build", "hotfix")
    world.dispatch()
    assert world.merge(max(world.github.pulls)).status == 0
    assert (world.nightly().outputs["has_drift"], world.live()) == ("false", {"build": "hotfix"})
    assert world.push({}).status == 0
    assert world.live() == {}
    assert column(world.nightly(), "action") == {}


def test_a_single_environment_file_through_every_command(make_world):
    world = make_world("claude")
    made_by_ant = world.cloud.add("build", description="a")["id"]
    world.apply(SINGLE.format(name="build", text="a"))
    world.apply(SINGLE.format(name="renamed", text="b"))
    assert world.cloud.named("renamed")["id"] == made_by_ant
    world.edit("renamed", "hotfix")
    world.cloud.add("second")
    assert [world.cli(*a).status for a in (["validate"], ["drift"], ["sync", "--all"])] == [0, 2, 0]
    world.cloud.add("third")
    assert "imported-outside-paths" in world.cli("sync", "--all").out
    assert world.file.read_text() == SINGLE.format(name="renamed", text="hotfix")
    planned = envbot("plan", "shop", "--format", "json", env=world.cloud.variables)
    assert planned.actions == {"renamed": "none", "second": "adopt", "third": "adopt"}


def test_providers_are_read_side_by_side_and_one_that_is_down_hides_no_other(world, servers):
    claude, ark = servers["claude"], servers["ark"]
    environments = {"everywhere": {}, "pinned": {"provider": "claude"}}
    world.declare(project(environments, "qoder", "claude", "ark", defaults={"provider": "all"}))
    both = threading.Barrier(2, timeout=30)
    for cloud in (world.cloud, claude):
        cloud.intercept = lambda request: (
            [both.wait(), None][1] if request.method == "GET" else None
        )
    ark.intercept = lambda request: failure(503)
    output = world.cli("apply", "--yes", **claude.variables, **ark.variables)
    assert output.status == 1
    assert list(world.live()) == ["everywhere"]
    assert sorted(each["name"] for each in claude.active()) == ["everywhere", "pinned"]


@pytest.mark.parametrize("path", ["envs", "envs/**/*.yaml"])
def test_added_moved_and_deleted_files_share_one_listing(make_world, path):
    world = make_world("claude")
    files = {f"envs/{name}.yaml": SINGLE.format(name=name, text="a") for name in ("one", "two")}
    world.push(files={**files, "envs/compose.yaml": "services: {}\n"}, path=path)
    moved = world.cloud.named("one")["id"]
    world.cloud.requests.clear()
    changes = dict.fromkeys(files) | {
        "envs/team/one.yaml": files["envs/one.yaml"],
        "envs/three.yaml": SINGLE.format(name="three", text="a"),
    }
    number = world.reviewed(files=changes, path=path, usage_days=0)
    assert len(world.cloud.requests) == 2  # the live ones, and the archive for the new name
    result = world.merge(number, path=path)
    assert column(result, "action") == {"one": "none", "two": "remove", "three": "create"}
    assert world.cloud.named("one")["id"] == moved


def test_a_matrix_over_paths_keeps_comments_issues_and_sync_branches_apart(world):
    teams = ("red", "blue")
    number = world.open(files={f"{t}/agents.yaml": project(described(**{t: "a"})) for t in teams})
    for team in teams:
        world.review(number, path=team)
    world.github.merge(number)
    for team in teams:
        world.deploy(path=team)
        world.edit(team, "hotfix")
    for team in teams:
        assert column(world.nightly(path=team), "action") == {team: "update"}
        world.dispatch(path=team)
    counts = len(world.github.comments(number)), len(world.github.issues), len(world.github.pulls)
    assert counts == (2, 2, 3)


ODD = st.sampled_from(["no", "1.10", "010", "null", "~", "<<", "a: b", "#x", " pad ", "*", "é🎉"])
ODD |= st.text(st.characters(codec="utf-8"), min_size=1, max_size=8).filter(str.strip)
LINES = st.lists(st.sampled_from(["true", "  true", "\ttrue", "true \t", "true\r", "# 🎉", ""]))


@settings(SEEDED, max_examples=60)
@given(
    st.dictionaries(
        ODD, st.tuples(ODD, LINES, st.dictionaries(ODD, ODD, max_size=3)), min_size=1, max_size=3
    )
)
def test_any_live_environment_goes_through_sync_all_to_a_plan_without_differences(world, lives):
    world.cloud.reset()
    world.file.unlink(missing_ok=True)
    for name, (description, lines, metadata) in lives.items():
        config = {"setup_script": "\n".join(lines)}
        world.cloud.add(name, description=description, config=config, metadata=metadata)
    assert world.cli("sync", "--all").status == 0
    planned = world.plan().json["environments"]
    assert [(each["action"], each["changes"]) for each in planned] == [("adopt", [])] * len(lives)
