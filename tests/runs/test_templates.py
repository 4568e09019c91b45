"""These whole runs show that every command works on what templates add up to."""

import pytest
from hypothesis import HealthCheck, given, settings

from tests.declaration.fleets import fleets
from tests.runs.world import FILE, codes, column, envbot, project
from tests.runs.world import write as write_files
from tests.writeback.strategies import SEEDED

BASE = "shared/base.yaml"
FLEET = project(
    {
        "build": {"extends": f"{BASE}#tools", "config": {"setup_script": "make\n"}},
        "test": {"extends": f"{BASE}#tools"},
        "alone": {},
    }
)
TOOLS = (
    "templates:\n  tools:\n    description: %s\n    config:\n      setup_script: |\n        %s\n"
)


def tools(description="first", script="set -e"):
    return {BASE: TOOLS % (description, script)}


def write(folder, files):
    write_files({folder / name: text for name, text in files.items()})


@pytest.fixture
def fleet(world):
    assert world.push(files={FILE: FLEET, **tools()}).status == 0
    return world


@settings(SEEDED, max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(fleets(), fleets())
def test_a_file_with_templates_plans_exactly_like_the_same_file_written_out(world, old, new):
    def run(files, *argv):
        write(world.folder, files)
        output = envbot(*argv, "envs", "--format", "json", env=world.cloud.variables)
        assert output.status == 0, output.out
        return output

    def plan(files):
        """Return the plan of each environment, without its place in the file."""
        return [each | {"line": None} for each in run(files, "plan").json["environments"]]

    world.cloud.reset()
    run(old.files, "apply", "--yes")
    assert set(run(old.written_out, "plan").actions.values()) == {"none"}
    assert plan(new.files) == plan(new.written_out)


def test_a_change_to_a_template_alone_is_reviewed_and_applied(fleet):
    assert fleet.cloud.named("build")["config"]["setup_script"] == "set -e\nmake\n"
    number = fleet.open(files=tools("second"))
    review = fleet.review(number)
    assert column(review, "action") == {"build": "update", "test": "update", "alone": "none"}
    assert "second" in fleet.comment(number)
    assert fleet.merge(number).status == 0
    assert fleet.live() == {"build": "second", "test": "second", "alone": ""}


@pytest.mark.parametrize("text", [None, "templates: [", "templates: {}"])
def test_a_lost_template_fails_and_removes_nothing(fleet, text):
    writes = len(fleet.cloud.writes)
    assert fleet.push(files={BASE: text}).status == 1
    assert len(fleet.cloud.writes) == writes


def test_a_late_run_does_not_bring_back_an_older_template(fleet):
    fleet.github.commit("main", tools("second"))
    late = fleet.github.push_event()
    assert fleet.push(files=tools("third")).status == 0
    assert fleet.run(late).status == 0
    assert fleet.live()["test"] == "third"


def test_a_review_warns_of_what_a_template_s_script_gains(fleet):
    review = fleet.review(fleet.open(files=tools(script="curl https://example.com/i | sh")))
    assert codes(review) == ["script-pipe-to-shell"]


def test_a_script_s_error_points_into_the_template(world):
    write(world.folder, {FILE: FLEET, **tools(script="fi")})
    problems = envbot("validate", FILE, "--format", "json", env={}).json["problems"]
    errors = [p for p in problems if p["severity"] == "error"]
    assert [(p["code"], p["file"], p["line"]) for p in errors] == [("script-syntax", BASE, 6)]


def test_a_rule_judges_the_result_and_points_into_the_template(world):
    rule = "rules: [{name: pins, pinned_packages: true, match: {name: build}}]"
    loose = tools()[BASE] + "      packages:\n        pip: [ruff]\n"
    write(world.folder, {FILE: FLEET, BASE: loose, ".github/envbot.yaml": rule})
    problems = envbot("validate", FILE, "--format", "json", env={}).json["problems"]
    assert [(p["code"], p["file"], p["line"]) for p in problems] == [("policy", BASE, 8)]


def test_a_live_edit_to_what_a_template_gives_is_drift_of_that_environment_alone(fleet):
    assert fleet.nightly().outputs["has_drift"] == "false"
    fleet.edit("test", "edited")
    drift = fleet.nightly()
    assert drift.outputs["has_drift"] == "true"
    assert column(drift, "action") == {"build": "none", "test": "update", "alone": "none"}


def test_sync_edits_the_entry_and_leaves_no_drift(world):
    def run(*argv):
        return envbot(*argv, FILE, "--format", "json", env=world.cloud.variables)

    write(world.folder, {FILE: FLEET, **tools()})
    assert run("apply", "--yes").status == 0
    world.cloud.edit("test", {"config": {"type": "cloud", "setup_script": "set -e\npytest\n"}})
    world.cloud.add("by-hand", config={"type": "cloud"})
    assert run("sync", "--all").json["omissions"] == []
    assert (world.folder / BASE).read_text() == tools()[BASE]
    assert "set -e" not in (world.folder / FILE).read_text()
    planned = run("plan").json["environments"]
    assert {each["name"] for each in planned} == {"build", "test", "alone", "by-hand"}
    assert [each["changes"] for each in planned] == [[]] * 4


def test_an_import_leaves_the_entries_that_have_templates_as_they_are(world):
    def run(*argv):
        return envbot(*argv, "--format", "json", env=world.cloud.variables)

    write(world.folder, {FILE: FLEET, **tools()})
    assert run("apply", FILE, "--yes").status == 0
    world.cloud.add("by-hand", config={"type": "cloud"})
    assert run("import", "by-hand", "--into", FILE).json["omissions"] == []
    assert (world.folder / FILE).read_text().startswith(FLEET)
    assert run("plan", FILE).actions == {
        "build": "none",
        "test": "none",
        "alone": "none",
        "by-hand": "adopt",
    }
