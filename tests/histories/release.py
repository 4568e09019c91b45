"""Release 1.0.0, taken from git's history and run in a process of its own."""

import io
import json
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.runs.world import Output

COMMIT = "1417de4"
WORKER = """
import contextlib, io, json, sys
sys.path.insert(0, sys.argv[1])
import envbot.cli, envbot.github.api, envbot.providers.http
assert envbot.__file__.startswith(sys.argv[1])
envbot.github.api.pause = envbot.providers.http.pause = lambda *_: None
for line in sys.stdin:
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        status = envbot.cli.main(*json.loads(line))
    print(json.dumps([status, output.getvalue()]), flush=True)
"""


@contextmanager
def running_release(folder):
    """Give a function that runs the release as `tests.runs.world.envbot` runs today's code."""
    command = ["git", "archive", COMMIT, "envbot", "schemas"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True)
    if archive.returncode:
        pytest.skip(f"This clone does not have the commit {COMMIT}.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-I", "-c", WORKER, folder], **pipes) as worker:

        def run(*argv, env):
            print(json.dumps([list(map(str, argv)), env]), file=worker.stdin, flush=True)
            return Output(*json.loads(worker.stdout.readline()), "")

        yield run
