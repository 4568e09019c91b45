"""A change to a template file outside `path` is a change to every environment that extends it."""

import pytest

from tests.runs.world import codes, column, report_of

BASE = "shared/base.yaml"
EXTENDS = {"extends": f"{BASE}#base"}
ENTRIES = {"a": EXTENDS, "b": EXTENDS, "alone": {"description": "first"}}
WORKFLOW = ".github/workflows/envbot.yml"


def template(description):
    return {BASE: f"templates: {{base: {{description: {description}}}}}\n"}


def alone(description):
    return ENTRIES | {"alone": {"description": description}}


@pytest.fixture
def fleet(world):
    assert world.push(files=world.files(ENTRIES) | template("first")).status == 0
    return world


def test_it_is_reviewed_and_applied_as_their_change(fleet):
    number = fleet.reviewed(files=template("second"))
    assert "2 to update" in fleet.comment(number)
    assert fleet.merge(number).outputs["has_drift"] == "false"
    assert fleet.live() == {"a": "second", "b": "second", "alone": "first"}
    assert "2 updated" in fleet.comment(number)


def test_it_supersedes_an_older_run_unless_only_a_comment_changed(fleet):
    fleet.github.commit("main", template("second"))
    late = fleet.github.push_event()
    fleet.github.commit("main", {BASE: template("second")[BASE] + "# A remark.\n"})
    assert "2 updated" in fleet.run(late).summary
    fleet.push(files=template("third"))
    assert "superseded" in fleet.run(late).summary
    assert fleet.live()["a"] == "third"


def test_a_stale_review_does_not_revert_it(fleet):
    number = fleet.open(alone("second"))
    stale = fleet.github.pull_request_event(number)
    fleet.push(files=template("second"))
    result = fleet.run(stale)
    assert column(result, "action") == {"a": "none", "b": "none", "alone": "update"}


def test_its_consent_survives_a_lost_run_and_many_merges_of_other_files(fleet):
    fleet.edit("a", "hotfix")
    fleet.edit("b", "hotfix")
    number = fleet.reviewed(files=template("second"))
    fleet.github.merge(number)
    for step in range(60):
        fleet.github.commit("main", {"README.md": str(step)})
    assert fleet.push(alone("second")).status == 0
    assert fleet.live() == dict.fromkeys(ENTRIES, "second")
    assert "2 updated" in fleet.comment(number)


def test_a_fork_that_made_it_hears_of_those_environments_only(fleet):
    fork = fleet.open(files=template("second"), fork=True)
    fleet.github.merge_together([fork, fleet.reviewed(alone("second"))])
    assert fleet.deploy().status == 0
    assert ("`a`" in fleet.comment(fork), "`alone`" in fleet.comment(fork)) == (True, False)


def test_a_merge_queue_foretells_its_hold(fleet):
    number = fleet.reviewed(files=template("second"))
    fleet.edit("a", "hotfix")
    assert codes(fleet.run(fleet.github.merge_group_event(number))) == ["will-be-held"]


@pytest.mark.parametrize(
    ("workflow", "warned"),
    [
        ("name: envbot\non:\n  push:\n    paths: [agents.yaml]\n", True),
        ("name: envbot\non:\n  pull_request:\n    paths: ['**', '!shared/**']\n", True),
        ("name: envbot\non:\n  push:\n    paths: [agents.yaml, 'shared/*']\n", False),
        ("name: envbot\non:\n  push:\n    paths: ['another-team/**']\n", False),
        ("name: envbot\non: [push]\n", False),
        ("name: envbot\non: {push: {paths: [[agents.yaml]]}}\n", False),
        ("name: envbot\non: [push\n", False),
        ("name: tests\non:\n  push:\n    paths: [agents.yaml]\n", False),
    ],
)
def test_a_workflow_that_it_would_not_start_is_pointed_out_once(world, workflow, warned):
    world.push(files=world.files({"alone": {}}) | {WORKFLOW: workflow})
    number = world.open(files=world.files(ENTRIES) | template("first"))
    problems = report_of(world.review(number))["problems"]
    found = [(each["code"], each["file"], each["line"]) for each in problems]
    assert found == ([("template-not-watched", WORKFLOW, 4)] if warned else [])
    world.merge(number)
    assert codes(world.review(world.open(alone("second")))) == []


def test_a_fault_in_its_script_names_the_entries_that_it_reaches(fleet):
    broken = {BASE: "templates: {base: {config: {setup_script: 'if true; then'}}}\n"}
    (problem,) = (
        each
        for each in report_of(fleet.review(fleet.open(files=broken)))["problems"]
        if each["severity"] == "error"
    )
    assert problem["file"] == BASE
    assert "this reaches `a`, `b`" in problem["message"]
