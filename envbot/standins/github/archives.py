"""The API redirects a request for a commit's tarball to a signed address, which serves it."""

import hashlib
import io
import os
import tarfile
from fnmatch import fnmatchcase

from envbot.standins.github.git import SYMLINK
from envbot.standins.github.hub import Hub
from envbot.standins.github.replies import need
from envbot.standins.server import Request, Response

DOWNLOADS = "/_codeload/"


def redirect(hub: Hub, request: Request, sha: str) -> Response:
    need(sha in hub.git.commits)
    location = f"{hub.origin}{DOWNLOADS}{sha}?token={_signature(sha)}"
    return Response(302, None, {"location": location})


def download(hub: Hub, request: Request) -> Response:
    """Serve the tarball as `git archive` makes it, obeying the root's `.gitattributes`."""
    sha = request.path.removeprefix(DOWNLOADS)
    need(sha in hub.git.commits and request.query.get("token") == _signature(sha))
    files = hub.git.files(sha)
    rules = hub.read(sha, ".gitattributes").decode() if ".gitattributes" in files else ""
    folder = f"{hub.repository.replace('/', '-')}-{sha[:7]}"
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for path, (mode, blob) in files.items():
            attributes = _attributes(rules, path)
            if "export-ignore" in attributes:
                continue
            data = hub.git.blobs[blob]
            if "export-subst" in attributes:
                data = data.replace(b"$Format:%H$", sha.encode())
            member = tarfile.TarInfo(f"{folder}/{path}")
            if mode == SYMLINK:
                member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(data)
            else:
                member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return Response(200, packed.getvalue(), {"content-type": "application/x-gzip"})


def _signature(sha: str) -> str:
    return hashlib.sha256(sha.encode()).hexdigest()[:24]


def _attributes(rules: str, path: str) -> set[str]:
    """Return the attributes of each rule that matches the path, or one of the names in it."""
    found = set()
    for line in filter(str.strip, rules.splitlines()):
        pattern, *attributes = line.split()
        if any(fnmatchcase(name, pattern) for name in (path, *path.split("/"))):
            found.update(attributes)
    return found
