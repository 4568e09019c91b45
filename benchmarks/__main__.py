"""Usage: python -m benchmarks [NAME...]. It prints the tables in docs/performance.md."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import commands, github_requests, review, shellcheck, startup, usage

RELEASE = "1417de4"
BENCHMARKS = {
    "commands": lambda release: commands.main(),
    "requests": github_requests.main,
    "review": review.main,
    "shellcheck": shellcheck.main,
    "startup": startup.main,
    "usage": lambda release: usage.main(),
}

names = sys.argv[1:] or list(BENCHMARKS)
if not set(names) <= BENCHMARKS.keys():
    sys.exit(f"The benchmarks are: {', '.join(BENCHMARKS)}.")
archive = subprocess.run(["git", "archive", RELEASE], stdout=subprocess.PIPE, check=True).stdout
with TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
    files.extractall(folder, filter="data")
    for name in names:
        BENCHMARKS[name](Path(folder))
        print(flush=True)
