from dataclasses import replace

import pytest

from envbot.core.model import MANAGERS, STAMP_TAG
from envbot.core.reviews import fingerprint
from envbot.core.stamp import MAX_LENGTH, read_stamp
from envbot.core.tags import Author, tags_for_create
from tests.core.builders import by_hand, entry

DECLARED = entry(packages={"apt": ("jq",)}, setup_script="make\n", metadata={"team": "é"})
# Stored in users' accounts and comments: every later release must read these as they stand.
VERSION_1 = (
    '{"v":1,"repo":"42","file":"agents.yaml","key":"build",'
    '"fields":"b_5Y6Zrb4F7plzAuc_wYxNnDO6RRfrv7D9q8OTLJ"}'
)
FINGERPRINT_1 = "hckgtIx_IjtoTqwl"


def stamped(text):
    return read_stamp(replace(by_hand(), tags={STAMP_TAG: text}))


def test_a_version_1_stamp_opens_whole():
    stamp = stamped(VERSION_1)
    assert stamp.repository == "42"
    assert stamp.names(DECLARED)
    assert all(stamp.holds(path, value) for path, value in DECLARED.spec.fields.items())
    assert not stamp.holds("config.setup_script", "make")
    assert not stamp.holds("config.packages.apt", ())
    assert not stamp.holds("description", "added")


def test_a_version_1_fingerprint_still_names_its_state():
    live = replace(by_hand(), id="env_1", spec=DECLARED.spec)
    assert fingerprint("qoder", live) == FINGERPRINT_1


@pytest.mark.parametrize("text", ["", "edited", "[]", '{"v":1}', '{"v":"1"}', "[" * 512])
def test_a_mangled_stamp_is_no_stamp(text):
    assert stamped(text) is None


def test_the_fullest_environment_fits():
    full = entry(
        "k" * 255,
        file="folder/" * 15 + "agents.yaml",
        description="d",
        scope="account",
        network="limited",
        allowed_hosts=("example.com",),
        allow_package_managers=True,
        allow_mcp_servers=True,
        packages=dict.fromkeys(MANAGERS, ("p",)),
        setup_script="x" * 65_536,
        metadata={str(n) * 32: "v" * 512 for n in range(13)},
    )
    assert len(tags_for_create(full, Author("9" * 20), "nonce")[STAMP_TAG]) <= MAX_LENGTH
