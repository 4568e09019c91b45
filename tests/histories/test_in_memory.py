"""ENVBOT_HISTORIES sets how many seeded histories the pure core plays, and as many of fleets."""

import os

import pytest

from tests.histories.machine import FLEETS, History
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


def play_a_fleet(seed):
    accounts, templates = FLEETS[seed % len(FLEETS)]
    history = History(MemoryWorld(seed, accounts), seed, templates=templates)
    history.play()
    history.converge()


@pytest.mark.parametrize("play", [play, play_a_fleet])
@pytest.mark.parametrize("first", range(0, HISTORIES, AT_A_TIME))
def test_no_unseen_edit_is_lost_no_twin_is_made_and_nothing_foreign_is_touched(first, play):
    entry_of.cache_clear()
    for seed in range(first, min(first + AT_A_TIME, HISTORIES)):
        try:
            play(seed)
        except AssertionError as error:
            raise AssertionError(f"History {seed}: {error}") from error


@pytest.mark.parametrize(
    ("rule", "violation"),
    [
        ("tests.histories.memory.wrong_account", "wrote with the wrong key"),
        ("envbot.core.ownership.Repository.is_elsewhere", "did not become"),
    ],
)
def test_the_oracle_notices_when_a_rule_about_accounts_is_taken_out(monkeypatch, rule, violation):
    monkeypatch.setattr(rule, lambda *_: None)
    with pytest.raises(AssertionError, match=violation):
        for seed in range(AT_A_TIME):
            play_a_fleet(seed)
