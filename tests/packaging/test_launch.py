"""The last step of action.yml, run by bash as a runner does, on only the action's packages."""

import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import distribution, packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.packaging.files import EXAMPLE, ROOT, SHADOWS, read_lock, read_yaml

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """Link to what is installed here of requirements-action.txt, and to nothing else."""
    folder = tmp_path_factory.mktemp("packages")
    for pin in map(Requirement, read_lock("requirements-action.txt")):
        if pin.marker and not pin.marker.evaluate():
            continue
        installed = distribution(pin.name)
        for name in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            (folder / name).symlink_to(installed.locate_file(name))
    return folder


def launch(variables, packages):
    return subprocess.Popen(
        ["bash", "-e", "-c", read_yaml(ROOT / "action.yml")["runs"]["steps"][-1]["run"]],
        cwd=variables["GITHUB_WORKSPACE"],
        env={
            "PATH": os.environ["PATH"],
            "PYTHONPATH": ".",
            "ENVBOT_PYTHON": sys.executable,
            "ENVBOT_PACKAGES": str(packages),
            "ENVBOT_SOURCE": str(ROOT),
            **variables,
        },
        stdin=subprocess.DEVNULL,
    )


def test_nothing_is_imported_from_the_checkout(github, qoder, runner, packages):
    github.commit("main", {"agents.yaml": EXAMPLE, **SHADOWS})
    assert launch(runner.prepare(github.push_event()), packages).wait() == 0
    assert len(qoder.active()) == 2


def test_every_job_runs_on_the_actions_packages(github, qoder, runner, packages):
    def run(job):
        assert launch(runner.prepare(job), packages).wait() == 0

    github.commit("main", {"README.md": "shop"})
    github.commit("topic", {"agents.yaml": EXAMPLE})
    number = github.open_pull("topic")
    run(github.pull_request_event(number))
    github.merge(number)
    run(github.push_event())
    qoder.edit("envbot-examples-build", {"description": "Edited in the console"})
    run(github.schedule_event())
    run(github.dispatch_event())
    assert b"Edited in the console" in github.read(github.head(max(github.pulls)), "agents.yaml")


def test_only_the_doctor_imports_a_package_that_the_action_lacks():
    """A run cannot reach every import inside a function, so this reads them all."""
    locked = {Requirement(pin).name for pin in read_lock("requirements-action.txt")} | {"envbot"}
    distributions = packages_distributions()
    importers = set()
    for file in (ROOT / "envbot").rglob("*.py"):
        for module in re.findall(r"(?m)^ *(?:from|import) (\w+)", file.read_text("utf-8")):
            if {canonicalize_name(name) for name in distributions.get(module, ())} - locked:
                importers.add(file.stem)
    assert all(name.startswith("doctor") for name in importers), importers


def test_a_job_cancelled_during_a_write_still_reports_it(github, qoder, runner, packages):
    github.commit("main", {"agents.yaml": EXAMPLE})
    variables = runner.prepare(github.push_event())
    qoder.intercept = lambda request: step.terminate() if request.method == "POST" else None
    step = launch(variables, packages)
    assert step.wait() >= 0  # it ended by itself, not by the signal
    assert qoder.active()[0]["name"] in Path(variables["GITHUB_STEP_SUMMARY"]).read_text("utf-8")
