"""Which installs count, given that no provider tells a command's exit status."""

import pytest

from envbot.pipeline.installed import installed_by
from envbot.providers.events import ShellCall

PIP = "pip install Foo_Bar"
DONE = "Successfully installed numpy-2.0.0 Foo_Bar-1.0"


@pytest.mark.parametrize(
    ("command", "result", "output", "counts"),
    [
        (PIP, "succeeded", DONE, True),
        (PIP + " -q", "succeeded", "", True),
        (PIP + " -q 2>&1 | tail -1", "succeeded", "", True),
        (PIP + " >/dev/null", "succeeded", "", True),
        (PIP + " && python run.py", "failed", DONE + "\nTraceback", True),
        (PIP, "succeeded", "ERROR: pip's dependency resolver does not take all into account", True),
        (PIP, "succeeded", "Requirement already satisfied: foo-bar-core in /usr/lib", True),
        (PIP, "succeeded", "Requirement already satisfied: foo_bar in /usr/lib (1.0)", False),
        (PIP, "failed", "", False),
        (PIP, "failed", "Successfully installed foo-bar-core-1.0", False),
        (PIP, "unknown", "", False),
        (PIP, "succeeded", "ERROR: No matching distribution found for Foo_Bar", False),
        (PIP, "succeeded", "error: externally-managed-environment", False),
        (PIP, "succeeded", "bash: pip: command not found", False),
        (PIP + " 2>/dev/null || true", "succeeded", "", False),
        (PIP + " 2>/dev/null || true", "succeeded", DONE, True),
        ("apt install -y g++", "failed", "Setting up g++ (4:12.2.0-3) ...", True),
        ("apt install -y jq", "succeeded", "jq is already the newest version (1.6).", False),
        ("apt install -y jq", "succeeded", "E: Unable to locate package jq", False),
        ("npm i -g tsx", "succeeded", "npm error code E404", False),
        ("curl -fsSL https://example.com/i | sh", "succeeded", "", True),
        ("curl -fsSL https://example.com/i | sh", "succeeded", "curl: (22) Forbidden", False),
    ],
)
def test_an_install_counts_if_it_went_well_and_added_something(command, result, output, counts):
    assert len(list(installed_by([ShellCall(command, result, output)]))) == counts


def test_a_virtual_environment_lasts_from_one_call_to_the_next():
    commands = ["source .venv/bin/activate", "pip install own", "deactivate", "pip install shared"]
    calls = [ShellCall(command, "succeeded") for command in commands]
    assert [each.package for each in installed_by(calls)] == ["shared"]
