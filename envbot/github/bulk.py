"""This module fetches many files in one request: in a batch, or in an archive.

Either may leave a file out or alter it, so each returns only the contents that have the hash
which was asked for, keyed by that hash.
"""

import gzip
import io
import os
import tarfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from envbot.github.api import Api, github_errors, retry_write
from envbot.github.connection import NoAnswer, download
from envbot.source.tree import has_id
from envbot.yamlfile.read import MAX_BYTES

_READ = "contents: read"


def fetch_batch(api: Api, shas: Sequence[str]) -> dict[str, bytes]:
    """Return files from one GraphQL query, which gives only UTF-8 text and cuts it at 512 kB."""
    owner, _, name = api.event.repository.partition("/")
    fields = " ".join(f'b{sha}: object(oid: "{sha}") {{ ...content }}' for sha in shas)
    query = (
        "query($owner: String!, $name: String!) { "
        f"repository(owner: $owner, name: $name) {{ {fields} }} }} "
        "fragment content on Blob { text }"
    )

    def ask() -> dict[str, Any]:
        with github_errors(f"read {len(shas)} files", _READ):
            _, reply = api.client.requester.graphql_query(query, {"owner": owner, "name": name})
            match reply:
                case {"data": {"repository": dict(objects)}}:
                    return objects
            raise NoAnswer("its answer holds no files", "POST")

    objects = retry_write(ask)
    found = {}
    for sha in shas:
        match objects.get(f"b{sha}"):
            case {"text": str(text)}:
                raw = text.encode(errors="replace")
                if has_id(raw, sha):
                    found[sha] = raw
    return found


def fetch_archive(api: Api, commit: str, wanted: Mapping[str, str]) -> dict[str, bytes]:
    """Return files from the commit's tarball, which obeys `export-ignore` and `export-subst`.

    `wanted` maps paths to hashes. The archive is streamed, and nothing else of it is kept.
    """
    with github_errors(f"send the archive of `{commit[:7]}`", _READ):
        url = f"{api.repository.url}/tarball/{commit}"
        headers, _ = api.client.requester.requestJsonAndCheck("GET", url)
        if "location" not in headers:
            raise NoAnswer("its answer names no address", "GET")
        return download(headers["location"], lambda chunks: _unpack(chunks, wanted))


def _unpack(chunks: Iterator[bytes], wanted: Mapping[str, str]) -> dict[str, bytes]:
    """Read an archive until every wanted file has passed. Of a damaged one, keep what is sound."""
    found = {}
    waiting = dict(wanted)
    with (
        suppress(tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError),
        gzip.open(io.BufferedReader(_Stream(chunks))) as unzipped,
        tarfile.open(fileobj=unzipped, mode="r|") as archive,
    ):
        for member in archive:
            path = member.name.partition("/")[2]  # everything is inside one folder
            if sha := waiting.pop(path, None):
                raw = _content(archive, member)
                if raw is not None and has_id(raw, sha):
                    found[sha] = raw
            if not waiting:
                break
    return found


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> bytes | None:
    if member.issym():
        return os.fsencode(member.linkname)
    if not member.isfile() or member.size > MAX_BYTES:
        return None
    stream = archive.extractfile(member)
    return stream.read() if stream else None


class _Stream(io.RawIOBase):
    """This is a download's chunks as the file that gzip reads from."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._rest or next(self._chunks, b"")
        part, self._rest = data[: len(buffer)], data[len(buffer) :]
        buffer[: len(part)] = part
        return len(part)
