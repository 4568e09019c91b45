"""Runs only with `pytest -m live`, on each provider whose credential is set."""

import os

import pytest

from envbot.cli import main
from envbot.providers import PROVIDERS
from envbot.providers.logins import federation_is_set_up, key_variable_in_use


@pytest.mark.live
@pytest.mark.parametrize("name", PROVIDERS)
def test_a_real_account_keeps_the_contract(name):
    provider = PROVIDERS[name]
    has_key = key_variable_in_use(provider, os.environ)
    if not (has_key or federation_is_set_up(provider, os.environ)):
        pytest.skip(f"{provider.credential_variables[0]} is not set")
    assert main(["doctor", "--provider", name]) == 0
