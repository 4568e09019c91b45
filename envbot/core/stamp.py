"""The record that a live environment carries of its last apply. docs/formats.md has the format."""

import base64
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from envbot.core.model import (
    BLANK,
    PROJECT_TAG,
    RESOURCE_TAG,
    SCOPE,
    STAMP_TAG,
    Entry,
    Live,
    Value,
)

VERSION = 1
MAX_LENGTH = 512
_PATH_CHARS, _VALUE_CHARS = 4, 6
_LONGEST_KEY = 40
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def digest(value: object, length: int) -> str:
    text = _CANONICAL.encode(value)
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode()[:length]


@dataclass(frozen=True)
class Stamp:
    version: int
    repository: str | None = None
    file: str = ""
    key: str = ""
    hashes: frozenset[str] = frozenset()  # one for each field that is not blank

    @property
    def too_new(self) -> bool:
        return self.version > VERSION

    def holds(self, path: str, value: Value) -> bool:
        """Whether the field had this value when it was last applied."""
        prefix = _path_hash(path)
        if not any(each.startswith(prefix) for each in self.hashes):
            return value == BLANK.fields.get(path) or (path, value) == (SCOPE, "organization")
        return _hash(path, value) in self.hashes

    def names(self, entry: Entry) -> bool:
        return (self.file, self.key) == stamped_location(entry)


def stamped_location(entry: Entry) -> tuple[str, str]:
    """The file and the key, as a stamp records them."""
    key = entry.key
    return entry.file, key if len(key) <= _LONGEST_KEY else digest(key, 16)


def read_stamp(live: Live) -> Stamp | None:
    """None if there is none, or if someone has mangled it."""
    return _parse(live.tags.get(STAMP_TAG, ""))


@cache  # a plan asks for each stamp several times
def _parse(text: str) -> Stamp | None:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return None
    match data:
        case {"v": int(version)} if version > VERSION:
            return Stamp(version)
        case {
            "v": 1,
            "repo": str() | None as repo,
            "file": str(f),
            "key": str(k),
            "fields": str(h),
        }:
            step = _PATH_CHARS + _VALUE_CHARS
            return Stamp(1, repo, f, k, frozenset(h[i : i + step] for i in range(0, len(h), step)))
    return None


def tags_for(entry: Entry, repository: str | None, live: Live | None = None) -> Mapping[str, str]:
    """The three tags that an apply writes. A run without a repository id keeps the live one."""
    if repository is None and live and (old := read_stamp(live)):
        repository = old.repository
    file, key = stamped_location(entry)
    fields = entry.spec.fields.items()
    stamp = {
        "v": VERSION,
        "repo": repository,
        "file": file,
        "key": key,
        "fields": "".join(_hash(p, v) for p, v in fields if v != BLANK.fields.get(p)),
    }
    return {
        PROJECT_TAG: entry.project,
        RESOURCE_TAG: entry.name,
        STAMP_TAG: json.dumps(stamp, ensure_ascii=False, separators=(",", ":")),
    }


def fingerprint(provider: str, live: Live) -> str:
    """Names one exact live state, so that a review can record what it showed."""
    return digest([provider, live.id, live.spec.fields], 16)


@cache
def _path_hash(path: str) -> str:
    return digest(path, _PATH_CHARS)


def _hash(path: str, value: Value) -> str:
    return _path_hash(path) + digest(value, _VALUE_CHARS)
