"""ENVBOT_HISTORIES sets how many seeded histories the pure core plays."""

import os

import pytest

from tests.histories.machine import History
from tests.histories.memory import MemoryWorld, entry_of

HISTORIES = int(os.environ.get("ENVBOT_HISTORIES", "500"))
AT_A_TIME = 250


def play(seed):
    history = History(MemoryWorld(seed), seed)
    if seed % 4 == 0:
        history.edit()
        history.open()
        history.world.become_the_releases()
    history.play()
    history.converge()


@pytest.mark.parametrize("first", range(0, HISTORIES, AT_A_TIME))
def test_no_unseen_edit_is_lost_no_twin_is_made_and_nothing_foreign_is_touched(first):
    entry_of.cache_clear()
    for seed in range(first, min(first + AT_A_TIME, HISTORIES)):
        try:
            play(seed)
        except AssertionError as error:
            raise AssertionError(f"History {seed}: {error}") from error
