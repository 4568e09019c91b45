"""The steps of docs/migrating.md keep the ids of what the other tool made."""

import shutil
from pathlib import Path

from envbot.cli import init
from envbot.standins.claude import ClaudeStandIn
from envbot.standins.runner import Runner
from tests.packaging.files import EXAMPLE, ROOT
from tests.source.support import write


def merge_init(folder, runner, **options):
    init.init(folder, action=init.PLACEHOLDER, branch=None, **options)
    github = runner.github
    files = filter(Path.is_file, folder.rglob("*"))
    added = {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
    github.commit("main", {"README.md": "shop"})
    github.commit("envbot", added)
    number = github.open_pull("envbot")
    assert runner.run(github.pull_request_event(number)).status == 0
    github.merge(number)
    assert runner.run(github.push_event()).status == 0


def test_entries_moved_out_of_openagentpacks_file_keep_their_ids(qoder, runner, tmp_path):
    name = "envbot-examples-build"
    tags = {"agents.project": "envbot-examples", "agents.resource": name}
    before = qoder.add(name, metadata=tags)["id"]
    (shop := tmp_path / "shop").mkdir()
    (shop / "environments.yaml").write_text(EXAMPLE)
    merge_init(shop, runner, path="environments.yaml", provider="qoder")
    assert qoder.named(name)["id"] == before
    assert "agents.envbot" in qoder.named(name)["metadata"]


def test_what_ant_made_in_any_format_is_adopted_by_name(github, tmp_path):
    folder = shutil.copytree(ROOT / "examples/single-environment", tmp_path / "shop/environments")
    write(folder, {"web.json": '{"config": {"type": "cloud"}}', "docs.md": "---\n---\nDocs"})
    with ClaudeStandIn() as claude:
        before = {claude.add(name)["id"] for name in ("envbot-examples-analysis", "web", "docs")}
        runner = Runner(github, claude.variables, tmp_path / "runs")
        merge_init(tmp_path / "shop", runner, path="environments", provider="claude")
        after = claude.active()
    assert {each["id"] for each in after} == before
    assert all("agents.envbot" in each["metadata"] for each in after)
