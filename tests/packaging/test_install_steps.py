"""The steps of action.yml that find a Python and install the wheels, with the real bash and pip.

The action here has a lock of one small wheel, and a program that only imports it.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

from tests.packaging.composite import Composite
from tests.packaging.files import ROOT, read_yaml

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")

WHEEL = "sample-1-py3-none-any.whl"
RESTORE, INSTALL, SAVE = "Restore the wheels", "Install the dependencies", "Save the wheels"
PROGRAM = """
import os, sample
print("imported", sample.ORIGIN, "with libraries", repr(os.environ["LD_LIBRARY_PATH"]))
"""


def write_wheel(folder, origin):
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / WHEEL, "w") as wheel:
        wheel.writestr("sample.py", f"ORIGIN = {origin!r}")
        wheel.writestr(
            "sample-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: sample\nVersion: 1"
        )
        wheel.writestr("sample-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("sample-1.dist-info/RECORD", "")
    return folder / WHEEL


@pytest.fixture
def index(tmp_path):
    return write_wheel(tmp_path / "index", "genuine").parent


@pytest.fixture
def action(index, tmp_path):
    folder = tmp_path / "the action"
    (folder / "envbot").mkdir(parents=True)
    (folder / "envbot/__init__.py").touch()
    (folder / "envbot/__main__.py").write_text(PROGRAM)
    shutil.copy(ROOT / "action.yml", folder)
    digest = hashlib.sha256((index / WHEEL).read_bytes()).hexdigest()
    (folder / "requirements-action.txt").write_text(f"sample==1 --hash=sha256:{digest}\n")
    return Composite(folder, cache=tmp_path / "cache")


@pytest.fixture
def job(action, index, tmp_path):
    """Run the action on a fresh runner, with these variables changed."""

    def run(**changed):
        machine = Path(tempfile.mkdtemp(prefix="a runner ", dir=tmp_path))
        variables = {
            "GITHUB_EVENT_NAME": "push",
            "GITHUB_OUTPUT": str(machine / "outputs"),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_FIND_LINKS": index.as_uri(),
            "PIP_NO_INDEX": "1",
            "RUNNER_OS": "Linux",
        }
        for name in ("GITHUB_WORKSPACE", "RUNNER_TEMP", "RUNNER_TOOL_CACHE"):
            (machine / name).mkdir()
            variables[name] = str(machine / name)
        return action.run(variables | changed)

    return run


def without_python(tmp_path):
    """Return a PATH that has the few programs that the steps need, and no Python."""
    folder = tmp_path / "programs"
    folder.mkdir()
    for name in ("bash", "mkdir", "mktemp", "mv", "rm"):
        (folder / name).symlink_to(shutil.which(name))
    return str(folder)


def test_a_later_runner_installs_from_the_cache_without_the_index(job, index):
    assert SAVE in job().steps
    shutil.rmtree(index)
    later = job()
    assert "imported genuine" in later.log
    assert SAVE not in later.steps


def test_a_cached_wheel_that_fails_its_hash_is_downloaded_again(job, action, tmp_path):
    job()
    (archive,) = action.cache.iterdir()
    with tarfile.open(archive, "w") as tar:
        tar.add(write_wheel(tmp_path / "other", "altered"), WHEEL)
    later = job()
    assert "imported genuine" in later.log
    assert SAVE not in later.steps  # the entry cannot be replaced


def test_a_downloaded_wheel_that_fails_its_hash_stops_the_job(job, action, index):
    write_wheel(index, "altered")
    outcome = job()
    assert outcome.status == 1
    assert "DO NOT MATCH THE HASHES" in outcome.log
    assert outcome.steps[-1] == INSTALL


def test_a_cache_that_fails_does_not_fail_the_job(job, action):
    action.cache = None
    outcome = job()
    assert {RESTORE, SAVE} <= set(outcome.steps)
    assert "imported genuine" in outcome.log


def test_the_cache_can_be_turned_off(job):
    outcome = job(ENVBOT_CACHE="false")
    assert "imported genuine" in outcome.log
    assert not {RESTORE, SAVE} & set(outcome.steps)


def test_an_event_that_may_only_read_the_cache_saves_nothing(job):
    outcome = job(GITHUB_EVENT_NAME="pull_request_target")
    assert "imported genuine" in outcome.log
    assert SAVE not in outcome.steps


def test_a_runner_that_keeps_its_tool_cache_installs_once_for_each_lock(job, action, tmp_path):
    tools = str(tmp_path / "tools")
    job(RUNNER_TOOL_CACHE=tools)
    later = job(RUNNER_TOOL_CACHE=tools, LD_LIBRARY_PATH="/opt/lib")
    assert "imported genuine with libraries '/opt/lib'" in later.log
    assert not {RESTORE, INSTALL, SAVE} & set(later.steps)

    with (action.folder / "requirements-action.txt").open("a") as lock:
        lock.write("# changed\n")
    assert {INSTALL, SAVE} <= set(job(RUNNER_TOOL_CACHE=tools).steps)


def test_a_tool_cache_that_cannot_be_written_is_done_without(job, tmp_path):
    (tools := tmp_path / "tools").mkdir()
    (tools / "envbot").touch()  # in the way even of root
    assert "imported genuine" in job(RUNNER_TOOL_CACHE=str(tools)).log


@pytest.fixture
def moved_python(tmp_path):
    """Copy this Python as setup-python's builds arrive: its libpython is not where it looks.

    The library gets another name in the copy, so that no other on this machine can stand in.
    """
    name = sysconfig.get_config_var("INSTSONAME") or "no library"
    library = Path(sys.base_prefix, "lib", name)
    program = Path(sys.executable).read_bytes()
    if sys.platform != "linux" or ".so" not in name or not library.exists():
        pytest.skip("this Python has no shared libpython")
    if name.encode() not in program:
        pytest.skip("this Python does not load its libpython")
    new_name = name.replace("python", "moved_")
    standard_library = Path(sysconfig.get_path("stdlib"))
    prefix = tmp_path / "__t/Python/x64"
    (prefix / "bin").mkdir(parents=True)
    (prefix / "lib").mkdir()
    (prefix / "lib" / new_name).symlink_to(library)
    (prefix / "lib" / standard_library.name).symlink_to(standard_library)
    python = prefix / "bin/python"
    python.write_bytes(program.replace(name.encode(), new_name.encode()))
    python.chmod(0o755)
    assert subprocess.run([python, "-V"], capture_output=True).returncode == 127
    return python


@pytest.mark.parametrize("before", ["", "/opt/lib"])
def test_a_fetched_python_finds_its_library_anywhere(before, job, action, moved_python, tmp_path):
    action.fetched_python = moved_python
    outcome = job(PATH=without_python(tmp_path), LD_LIBRARY_PATH=before)
    # An empty element in this path would load libraries from the checkout.
    expected = f"{moved_python.parents[1]}/lib:{before}".removesuffix(":")
    assert f"imported genuine with libraries {expected!r}" in outcome.log


def test_a_fetched_python_that_cannot_start_is_named_with_the_remedy(job, action, tmp_path):
    action.fetched_python = shutil.which("false")
    outcome = job(PATH=without_python(tmp_path))
    assert outcome.status == 1
    assert "::error::" in outcome.log
    assert "in the job's container" in outcome.log


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="ShellCheck is not installed")
def test_shellcheck_accepts_the_scripts():
    steps = read_yaml(ROOT / "action.yml")["runs"]["steps"]
    script = "".join(f"(\n{step['run']})\n" for step in steps if "run" in step)
    command = ["shellcheck", "--shell", "bash", "--severity", "warning", "-"]
    done = subprocess.run(command, input=script, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
