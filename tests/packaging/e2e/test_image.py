"""The unchanged Dockerfile under buildah, on a base made of this machine's programs.

That base has git already and an apt-get that does nothing. CI's `image` job builds on the real one.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.packaging.e2e.programs import call
from tests.packaging.files import EXAMPLE, ROOT, SHADOWS

pytestmark = [
    pytest.mark.skipif(not shutil.which("buildah"), reason="buildah is not installed"),
    pytest.mark.skipif(sys.base_prefix == "/usr", reason="needs a Python with a prefix of its own"),
]

BASE = re.match(r"FROM (\S+)", (ROOT / "Dockerfile").read_text(encoding="utf-8"))[1]
LIBRARIES = ["libgcc_s.so.1", "libstdc++.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1"]


def make_root(root):
    prefix = root / "usr/local"
    unused = shutil.ignore_patterns("site-packages", "test", "__pycache__", "*.a")
    shutil.copytree(Path(sys.base_prefix, "lib"), prefix / "lib", symlinks=True, ignore=unused)
    packages = Path(sysconfig.get_path("purelib"))
    shutil.copytree(packages / "pip", prefix / packages.relative_to(sys.prefix) / "pip")
    programs = {name: shutil.which(name) for name in ("sh", "bash", "rm", "git")}
    programs |= {"apt-get": shutil.which("true"), "python": sys.executable}
    (prefix / "bin").mkdir()
    for name, program in programs.items():
        shutil.copy(program, prefix / "bin" / name)
    (root / "bin").symlink_to("usr/local/bin")
    (root / "tmp").mkdir()

    modules = (prefix / "lib").rglob("*.so")
    linked = subprocess.run(["ldd", *programs.values(), *modules], capture_output=True, text=True)
    needed = {Path(path) for path in re.findall(r"(/\S+) \(0x", linked.stdout)}
    needed |= {path.with_name(n) for path in needed if path.name == "libc.so.6" for n in LIBRARIES}
    for library in needed:
        copy = root / library.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, copy)


def test_the_image_reviews_a_pull_request(github, qoder, runner, source, offline, tmp_path):
    if Path("/proc/self/setgroups").read_text().strip() == "deny":
        pytest.skip("buildah needs the real root user")

    def buildah(*arguments):
        storage = ["--root", tmp_path / "store", "--runroot", tmp_path / "state"]
        env = os.environ | {"BUILDAH_ISOLATION": "chroot"}
        return call("buildah", "--storage-driver", "vfs", *storage, *arguments, env=env)

    make_root(tmp_path / "root")
    shutil.copytree(offline["PIP_FIND_LINKS"], tmp_path / "root/wheels")
    variables = offline | {"PIP_FIND_LINKS": "/wheels", "PATH": "/usr/local/bin"}
    buildah("from", "--name", "base", "scratch")
    buildah("add", "base", tmp_path / "root", "/")
    buildah("config", *(f"--env={name}={value}" for name, value in variables.items()), "base")
    buildah("commit", "--rm", "base", f"localhost/{BASE}")
    buildah("bud", "--pull-never", "--tag", "localhost/envbot", source)
    config = json.loads(buildah("inspect", "localhost/envbot"))["OCIv1"]["config"]

    github.commit("main", SHADOWS)
    github.commit("start", {"agents.yaml": EXAMPLE})
    number = github.open_pull("start")
    given = runner.prepare(github.pull_request_event(number))
    buildah("from", "--pull-never", "--name", "step", "localhost/envbot")
    buildah(
        *("run", "--volume", f"{runner.folder}:{runner.folder}"),
        *("--workingdir", given["GITHUB_WORKSPACE"]),
        *(f"--env={name}={value}" for name, value in given.items()),
        *("step", "--", *config["Entrypoint"], *config["Cmd"]),
    )
    assert "envbot-examples-build" in github.comments(number)[0]["body"]
    assert {request.method for request in qoder.requests} == {"GET"}
    assert "has_changes" in Path(given["GITHUB_OUTPUT"]).read_text()
