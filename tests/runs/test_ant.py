"""`ant`'s YAML, JSON and Markdown files, through whole runs."""

import json
import re
from dataclasses import replace

import pytest

from envbot.source.ant import LOCK_FILE
from envbot.source.paths import LARGEST_FOUND
from tests.packaging.files import ROOT, read_yaml
from tests.runs.world import column, envbot, report_of
from tests.source.support import write

YAML = "config: {type: cloud}\n"
JSON = '{"config": {"type": "cloud"}}\n'
MARKDOWN = f"---\n{YAML}---\n"
PRETTY_JSON = """\
{
\t"config": {
\t\t"type":"cloud",
\t\t"packages": {"pip": [ "a==1" ]}
\t},
\t"metadata": {"mood": "\\ud83d\\ude00"}
}"""


@pytest.fixture
def world(make_world):
    return make_world("claude")


@pytest.fixture
def cli(world):
    (world.folder / ".git").mkdir()

    def run(*argv):
        return envbot(*argv, env=world.cloud.variables)

    return run


def lock(file, environment_id):
    resources = {f"./{file}": {"kind": "environment", "id": environment_id}}
    return {LOCK_FILE: json.dumps({"version": 1, "resources": resources})}


def ids(world):
    return [each["id"] for each in world.cloud.active()]


def codes(result):
    return [problem["code"] for problem in report_of(result)["problems"]]


@pytest.mark.parametrize("folder", ["environments", "sandboxes"])
def test_a_file_saved_in_another_format_keeps_its_id(world, folder):
    world.push(files={f"{folder}/web.yaml": YAML}, path=folder)
    before = ids(world)
    for old, new, text in (("yaml", "json", JSON), ("json", "md", MARKDOWN), ("md", "yml", YAML)):
        files = {f"{folder}/web.{old}": None, f"{folder}/web.{new}": text}
        result = world.merge(world.reviewed(files=files, path=folder), path=folder)
        assert (result.status, ids(world), world.live()) == (0, before, {"web": ""})
        assert f"web.{new}" in world.cloud.named("web")["metadata"]["agents.envbot"]


@pytest.mark.parametrize(
    ("path", "old", "files"),
    [
        ("*.yaml", "web.yaml", {"web.json": JSON}),
        (".", "web.yaml", {"web.json": JSON[:-2]}),
        (".", ".hidden/web.yaml", {".hidden/web.md": MARKDOWN}),
        (".", "web.json", {"web.json": JSON + " " * LARGEST_FOUND}),
    ],
)
def test_a_file_that_is_only_no_longer_read_is_not_taken_for_deleted(world, path, old, files):
    world.push(files={old: JSON}, path=path)
    result = world.push(files={old: None} | files, path=path)
    assert (result.status, list(world.live())) == (1, ["web"])
    assert "no-declaration" in codes(result)


def test_a_deleted_file_is_archived_whatever_else_has_its_stem(world):
    world.push(files={"web.yaml": YAML, "web.json": '{"config": 1}'}, path=".")
    number = world.reviewed(files={"web.yaml": None, "web.md": YAML}, path=".")
    assert (world.merge(number, path=".").status, world.live()) == (0, {})


@pytest.mark.parametrize("moved", [{"team/web.json": JSON}, {"team/web.md": MARKDOWN}])
def test_thousands_of_other_files_cost_few_requests_and_hide_no_environment(world, moved):
    hub, runner = world.github, replace(world.runner, checkout=False)

    def run(job, path):
        hub.requests.clear()
        result = runner.run(job, path=path)
        assert result.status == 0, result.log
        assert len(hub.requests) <= 15, [each.path for each in hub.requests]

    files = {"environments/web.json": JSON, "environments/old.md": MARKDOWN}
    for n in range(1_000):
        files |= {f"data/{n}.json": f'{{"n": {n}}}', f"docs/{n}.md": f"---\ntitle: t{n}\n---\n"}
    hub.commit("main", files | lock("environments/web.json", "env_1"))
    run(hub.push_event(), ".")
    number = world.open(files={"environments/web.json": None, "environments/old.md": None} | moved)
    run(hub.pull_request_event(number), "environments")
    hub.merge(number, "squash")
    run(hub.push_event(), "environments")
    assert list(world.live()) == ["web"]


@pytest.mark.parametrize("file", [".claude/environments/web.json", "s/environments/web.yaml"])
def test_what_another_path_declares_where_ant_does_not_search_is_not_pruned(world, file):
    files = {file: '{"name": "web"}', "s/SKILL.md": "", "api.json": JSON}
    world.push(files=files, path=file)
    result = world.dispatch(path=".", mode="apply", prune=True)
    assert (result.status, sorted(world.live())) == (0, ["api", "web"])


@pytest.mark.parametrize(
    "other",
    [
        {"environments/staging.yaml": "name: staging\n"},
        {"deploy/environments/staging.yaml": "name: staging\n"},
        {"docs/environments/staging.md": "---\ndescription: How to use staging\n---\n"},
    ],
)
def test_a_file_that_only_its_folder_speaks_for_cancels_no_removal_of_another_path(world, other):
    world.push(files=world.files({"a": {}, "staging": {}}) | other)
    result = world.merge(world.reviewed({"a": {}}))
    assert (result.status, list(world.live())) == (0, ["a"])


def test_manuals_and_settings_in_deeper_folders_fail_no_apply_on_another_provider(make_world):
    world = make_world("qoder")
    others = {
        "docs/environments/qa.md": "---\ndescription: QA\n---\n",
        "infra/environments/prod.yaml": "name: prod\n",
    }
    result = world.push(files=world.files({"a": {}}) | others, path=".")
    assert (result.status, list(world.live())) == (0, ["a"])
    assert codes(result) == ["passed-over"] * 2


def test_a_missing_credential_names_the_file_that_needs_it(make_world):
    world = make_world("qoder")
    files = world.files({"a": {}}) | {"environments/prod.yaml": "name: prod\n"}
    result = world.push(files=files, path=".")
    assert (result.status, codes(result)) == (1, ["missing-credential"])
    assert "environments/prod.yaml" in result.log


def test_sync_leaves_the_config_by_which_a_deeper_file_is_read(make_world):
    world = make_world("qoder")
    write(world.folder, {"x/environments/web.yaml": "name: web\nconfig:\n  setup_script: make\n"})
    where, env = (".", "--provider", "qoder"), world.cloud.variables
    assert envbot("apply", *where, "--yes", env=env).status == 0
    world.cloud.edit("web", {"config": {"setup_script": None}})
    assert envbot("sync", *where, env=env).status == 0
    assert envbot("plan", *where, "--format", "json", env=env).actions == {"web": "none"}


def test_an_environment_whose_file_is_passed_over_is_no_orphan(world, cli):
    write(world.folder, {"environments/a.json": JSON, "environments/z.json": JSON})
    cli("apply", "environments", "--yes")
    write(world.folder, {"environments/a.json": '{"config": {"type": "cloud"}, "owner": "me"}'})
    drift = cli("drift", "environments", "--format", "json")
    assert drift.actions == {"z": "none"}
    assert [problem["code"] for problem in drift.json["problems"]] == ["passed-over"]
    assert cli("apply", "environments", "--yes", "--prune").status == 0
    assert sorted(world.live()) == ["a", "z"]

    (world.folder / "environments/a.json").unlink()
    cli("apply", "environments", "--yes", "--prune")
    assert list(world.live()) == ["z"]


def test_lock_files_are_fetched_with_the_declarations(world):
    files = {}
    for n in range(3):
        files |= {f"{n}/environments/e{n}.json": JSON + " " * n}
        files |= {f"{n}/claude-lock.json": lock(f"environments/e{n}.json", "env_1")[LOCK_FILE]}
    world.github.commit("main", files)
    runner = replace(world.runner, checkout=False)
    result = runner.run(world.github.push_event(), path="*/environments")
    assert codes(result) == ["tracked-by-ant"] * 3
    assert not [each for each in world.github.requests if "/blobs/" in each.path]


def test_large_json_is_not_fetched_unless_it_is_named_or_placed_as_an_environment(world):
    padding = " " * 600_000
    others = {f"{n}.json": f"[{n}]{padding}" for n in range(3)}
    own = {"web.json": JSON + padding, "environments/big.json": "{}" + padding}
    world.github.commit("main", others | own)
    runner = replace(world.runner, checkout=False)
    result = runner.run(world.github.push_event(), path=[".", "web.json"])
    assert (list(world.live()), codes(result)) == (["web"], ["passed-over"])
    fetched = [each.path for each in world.github.requests if re.search("blobs|tarball", each.path)]
    assert len(fetched) == 2


@pytest.mark.parametrize(
    ("name", "before", "edit", "after"),
    [
        (
            "web.json",
            PRETTY_JSON,
            {"description": 'Say "no"\nyes', "config": {"packages": {"pip": ["a==2", "b"]}}},
            PRETTY_JSON.replace('"a==1"', '"a==2", "b"').replace(
                '00"}\n', '00"},\n\t"description": "Say \\"no\\"\\nyes"\n'
            ),
        ),
        (
            "web.json",
            JSON,
            {"name": "api", "config": {"networking": {"type": "limited"}}},
            '{"config": {"type": "cloud", "networking": {"type": "limited"}}, "name": "api"}\n',
        ),
        ("web.json", '{"description": "d"}', {"description": ""}, JSON.strip()),
        (
            "web.md",
            "\ufeff---\r\nname: web # kept\r\n---\r\n\r\nOld\r\n\r\n",
            {"description": "New\nlines"},
            "\ufeff---\r\nname: web # kept\r\n---\r\n\r\nNew\r\nlines\r\n\r\n",
        ),
        (
            "web.md",
            "---\nname: web\n---\n\nProse  \n---\nstays\n",
            {"metadata": {"a": "---"}},
            '---\nname: web\nmetadata:\n  a: "---"\n---\n\nProse  \n---\nstays\n',
        ),
        (
            "web.md",
            "---\n# note\n---",
            {"description": "New", "metadata": {"a": "b"}},
            "---\n# note\nmetadata:\n  a: b\n---\nNew\n",
        ),
        (
            "web.md",
            "---\ndescription: a\n---\n",
            {"description": "b"},
            "---\ndescription: b\n---\n",
        ),
        ("web.md", MARKDOWN + "Old\n", {"description": ""}, MARKDOWN),
    ],
    ids=lambda value: str(value)[:20],
)
def test_sync_keeps_the_format_and_every_other_byte(world, cli, name, before, edit, after):
    file = world.folder / "environments" / name
    file.parent.mkdir()
    file.write_bytes(before.encode())
    assert cli("apply", "environments", "--yes").status == 0
    world.cloud.edit("web", edit)
    assert cli("drift", "environments").status == 2
    assert cli("sync", "environments").status == 0
    assert file.read_bytes().decode() == after
    assert set(cli("plan", "environments", "--format", "json").actions.values()) == {"none"}


def test_sync_leaves_something_by_which_a_search_knows_the_file(make_world):
    world = make_world("qoder")
    write(world.folder, {"web.json": '{"config": {"setup_script": "true"}}'})
    where, env = (".", "--provider", "qoder"), world.cloud.variables
    assert envbot("apply", *where, "--yes", env=env).status == 0
    world.cloud.edit("web", {"config": {"setup_script": None}})
    assert envbot("sync", *where, env=env).status == 0
    assert (world.folder / "web.json").read_text() == JSON.strip()


def test_import_writes_beside_json_and_into_a_json_project_file(world, cli):
    write(world.folder, {"environments/web.json": JSON})
    write(world.folder, {"p/agents.json": '{"providers": {"claude": {}}, "environments": {}}'})
    world.cloud.add("web")
    world.cloud.add("api")
    assert cli("sync", "p", "--all").status == 0
    assert list(json.loads((world.folder / "p/agents.json").read_text())["environments"]) == ["api"]
    world.cloud.add("docs")
    assert cli("sync", "environments", "--all", "--format", "json").json["files"] == [
        "environments/docs.yaml"
    ]
    assert "not a place to import into" in cli("sync", "new.json", "--all").out


def test_a_review_warns_of_the_lock_file_though_the_base_has_it_too(world):
    world.github.commit("main", {"web.yaml": YAML} | lock("web.yaml", "env_1"))
    number = world.reviewed(files={"README.md": "new"}, path=".")
    assert "claude-lock.json" in world.comment(number)


@pytest.mark.parametrize("chosen", [0, 1])
def test_the_lock_file_settles_two_environments_of_one_name(world, chosen):
    twins = [world.cloud.add("web")["id"] for _ in range(2)]
    result = world.push(files={"web.yaml": YAML} | lock("web.yaml", twins[chosen]), path=".")
    assert (result.status, column(result, "id")) == (0, {"web": twins[chosen]})

    result = world.push(files=lock("web.yaml", twins[1 - chosen]), path=".")
    assert column(result, "action") == {"web": "blocked"}


@pytest.mark.parametrize(("twins", "action"), [(0, "create"), (2, "blocked")])
def test_the_lock_file_cannot_reach_an_environment_of_another_name(world, twins, action):
    other = world.cloud.add("other")["id"]
    for _ in range(twins):
        world.cloud.add("web")
    result = world.push(files={"web.yaml": YAML} | lock("web.yaml", other), path=".")
    assert column(result, "action") == {"web": action}
    assert not world.cloud.named("other")["metadata"]


@pytest.mark.parametrize(
    ("path", "path_filter"),
    [("environments", "environments/**"), ("environments/web.md", "environments/web.md")],
)
def test_init_finds_markdown_and_writes_no_starter(world, cli, path, path_filter):
    write(world.folder, {"environments/web.md": MARKDOWN})
    assert "ANTHROPIC_API_KEY" in cli("init", path).out
    assert [each.name for each in (world.folder / "environments").iterdir()] == ["web.md"]
    workflow = (world.folder / ".github/workflows/envbot-review.yml").read_text()
    assert f"- {path_filter}\n" in workflow


def test_init_writes_no_yaml_into_a_json_file(world, cli):
    assert cli("init", "web.json").status == 1
    assert not (world.folder / "web.json").exists()


def test_the_hook_for_all_formats_fails_only_for_a_wrong_environment(world, cli):
    hook = read_yaml(ROOT / ".pre-commit-hooks.yaml")[1]
    files = {"environments/a.json": JSON, "b.md": MARKDOWN, "environments/values.yaml": "image: a"}
    write(world.folder, files)
    assert all(re.search(hook["files"], file) for file in files)
    assert hook["pass_filenames"] == "false"
    command = [*hook["entry"].split()[1:], *hook["args"]]
    assert cli(*command).status == 0
    write(world.folder, {"b.md": MARKDOWN.replace("config", "nmae: b\nconfig")})
    assert cli(*command).status == 1
