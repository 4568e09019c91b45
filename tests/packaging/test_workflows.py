"""The four workflows, the examples and the hook, as users copy them."""

import json
import re
import shutil
import subprocess

import pytest

from envbot.cli import init, main
from envbot.cli.starter import WORKFLOWS
from tests.packaging.files import ROOT, envbot_steps, read_yaml

OWN = ROOT / ".github/workflows"
EXAMPLES = sorted(str(path.relative_to(ROOT)) for path in (ROOT / "examples").rglob("*.yaml"))


@pytest.fixture
def written(tmp_path):
    init.init(tmp_path, path="examples/agents.yaml", provider="qoder", action="a/b@v1", branch=None)
    return tmp_path / ".github/workflows"


@pytest.mark.parametrize("name", WORKFLOWS)
def test_this_repository_runs_what_init_writes(name, written):
    expected = read_yaml(written / name)
    for job, step in envbot_steps(expected):
        step["uses"] = "./"
        if "pull_request" not in expected["on"]:  # a review does without the secret
            job["env"] = {"HAS_SECRET": "${{ secrets.QODER_PAT != '' }}"}
            step["if"] = "env.HAS_SECRET == 'true'"
    assert read_yaml(OWN / name) == expected


def test_the_jobs_that_apply_and_no_others_share_a_group_that_never_cancels(written):
    jobs = [item for name in WORKFLOWS for item in read_yaml(written / name)["jobs"].items()]
    applying = [job["concurrency"] for name, job in jobs if name == "apply"]
    others = [job["concurrency"]["group"] for name, job in jobs if name != "apply"]
    assert applying == [{"group": "envbot-apply", "cancel-in-progress": "false"}] * 2
    assert "envbot-apply" not in others


def test_other_peoples_actions_are_pinned_to_one_commit_each():
    files = [ROOT / "action.yml", *OWN.iterdir(), *(ROOT / "envbot/cli/starter").glob("*.in")]
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)
    pins = set(re.findall(r"uses: ([\w/-]+)@(\S+)", text))
    assert all(re.fullmatch(r"[0-9a-f]{40}", pin) for _, pin in pins)
    assert len(pins) == len(dict(pins)) > 0


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_what_init_writes(written):
    done = subprocess.run(["actionlint", *written.iterdir()], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_example_is_valid_without_a_warning(example, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    assert main(["validate", example, "--format", "json"], {}) == 0
    assert json.loads(capsys.readouterr().out)["problems"] == []


def test_the_pre_commit_hook_validates_the_files_that_it_matches(tmp_path, monkeypatch):
    (hook,) = read_yaml(ROOT / ".pre-commit-hooks.yaml")
    program, *arguments = hook["entry"].split()
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples").parent)
    files = [name for name in EXAMPLES if re.search(hook["files"], name)]
    assert program == "envbot"
    assert main([*arguments, *files], {}) == 0
    (tmp_path / files[0]).write_text("version: 1\nenviroments: {}\n")
    assert main([*arguments, *files], {}) == 1
