"""Rules, where entries move between files, names and accounts."""

import re

import pytest
import yaml

from tests.runs.test_accounts import PROD, PROD_KEY, STAGING, STAGING_KEY, Fleet, live
from tests.runs.world import codes, described

SETTINGS = ".github/envbot.yaml"
LIMITED = {"config": {"networking": {"type": "limited"}}}
OPEN = {"config": {"networking": {"type": "unrestricted"}}}
IN_PROD = {"account": "prod"}


@pytest.fixture
def fleet(world):
    return Fleet(world)


def file(account, variable, **entries):
    block = {"api_key": f"${{{variable}}}"} | ({"account": account} if account else {})
    return yaml.safe_dump({"providers": {"qoder": block}, "environments": entries})


def staging(**entries):
    return {STAGING: file("staging", STAGING_KEY, **entries)}


def prod(**entries):
    return {PROD: file("prod", PROD_KEY, **entries)}


def rule(**written):
    return {SETTINGS: yaml.safe_dump({"path": ["envs"], "rules": [{"name": "r", **written}]})}


def start(fleet, **written):
    fleet.pushed(rule(**written) | staging(web=OPEN, s=LIMITED) | prod(api=LIMITED, p=LIMITED))


def merge_something_else(fleet):
    more = {"envs/staging/more.yaml": file("staging", STAGING_KEY, more=LIMITED)}
    assert fleet.review(more).status == 0
    return fleet.merge()


def open_in(account):
    active = account.active()
    return [x["name"] for x in active if x["config"]["networking"]["type"] == "unrestricted"]


@pytest.mark.parametrize("offline", [False, True])
def test_a_file_that_leaves_out_account_is_judged_by_that_accounts_rules(fleet, offline):
    start(fleet, match=IN_PROD, network="limited")
    review = fleet.review({"envs/prod/new.yaml": file("", PROD_KEY, new=OPEN)}, offline=offline)
    fleet.merge()
    assert (review.status, open_in(fleet.prod)) == (1, [])


def test_that_holds_too_where_only_the_stamps_name_the_account(fleet):
    start(fleet, match=IN_PROD, network="limited")
    keys = {"ANOTHER_VARIABLE": fleet.prod.token}
    files = {"team/new.yaml": file("", "ANOTHER_VARIABLE", new=OPEN)}
    assert fleet.push(files, keys, path="team").status == 1
    assert open_in(fleet.prod) == []


def test_the_advice_for_a_hold_in_staging_reverts_nothing_in_production(fleet):
    fleet.pushed(staging(**described(build="one")) | prod(**described(build="one")))
    fleet.review(staging(**described(build="two")))
    fleet.staging.edit("build", {"description": "console"})
    assert fleet.merge().status == 1
    comment = fleet.world.comment(fleet.number)
    only = re.search(r"only[`:= ]+(?:set to `)?([\w/]+)", comment)[1]
    fleet.prod.edit("build", {"description": "hotfix"})
    fleet.world.dispatch(mode="apply", overwrite=True, only=only, **fleet.inputs())
    assert (live(fleet.staging), live(fleet.prod)) == ({"build": "two"}, {"build": "hotfix"})


def test_a_moves_removal_waits_for_a_create_that_a_rule_holds(fleet):
    start(fleet, match=IN_PROD, network="limited")
    fleet.review(staging(s=LIMITED) | prod(api=LIMITED, p=LIMITED, web=OPEN))
    assert fleet.merge().status == 1
    merge_something_else(fleet)
    assert "web" in live(fleet.staging) | live(fleet.prod)


def test_that_removal_also_waits_when_every_review_was_green(fleet):
    fleet.pushed({SETTINGS: "path: [envs]\n"} | staging(web=OPEN, s=LIMITED) | prod(p=LIMITED))
    assert fleet.review(staging(s=LIMITED) | prod(p=LIMITED, web=OPEN)).status == 0
    move = fleet.number
    assert fleet.review(rule(match=IN_PROD, network="limited")).status == 0
    fleet.merge()
    assert fleet.world.merge(move, **fleet.inputs()).status == 1
    merge_something_else(fleet)
    assert "web" in live(fleet.staging) | live(fleet.prod)


def test_the_old_accounts_rule_can_deny_a_move_out_of_it(fleet):
    start(fleet, match=IN_PROD, deny=["account-changed"])
    review = fleet.review(staging(web=OPEN, s=LIMITED, api=LIMITED) | prod(p=LIMITED))
    fleet.merge()
    assert (review.status, "api" in live(fleet.prod)) == (1, True)


def test_a_denied_move_is_not_carried_out_by_the_next_merge(fleet):
    start(fleet, deny=["account-changed"])
    assert fleet.review(staging(web=OPEN, s=LIMITED, api=LIMITED) | prod(p=LIMITED)).status == 1
    assert fleet.merge().status == 1
    merge_something_else(fleet)
    assert ("api" in live(fleet.prod), "api" in live(fleet.staging)) == (True, False)


@pytest.mark.parametrize("name", ["", "production"])
def test_a_rule_covers_the_account_that_it_was_last_applied_in(fleet, name):
    start(fleet, match=IN_PROD, network="limited")
    assert fleet.review({PROD: file(name, PROD_KEY, api=OPEN, p=LIMITED)}).status == 1
    assert fleet.merge().status == 1
    merge_something_else(fleet)
    assert open_in(fleet.prod) == []


WAYS_OUT = {
    "another account name": ({"account": "prod"}, {PROD: file("live", PROD_KEY, api=LIMITED)}),
    "no account name": ({"account": "prod"}, {PROD: file("", PROD_KEY, api=LIMITED)}),
    "another file": (
        {"path": "envs/prod"},
        {PROD: None, "envs/other/agents.yaml": prod(api=LIMITED)[PROD]},
    ),
    "another name": ({"name": "api"}, prod(api=LIMITED | {"name": "free"})),
}


@pytest.mark.parametrize(("match", "files"), WAYS_OUT.values(), ids=WAYS_OUT)
def test_an_environment_leaves_a_rule_only_along_with_a_change_to_that_rule(fleet, match, files):
    fleet.pushed(rule(match=match, network="limited") | prod(api=LIMITED))
    review = fleet.review(files)
    assert (review.status, "would no longer" in review.log) == (1, True)
    assert (
        fleet.review(files | rule(match=match, network="limited", **{"except": "api"})).status == 0
    )
    assert fleet.merge().status == 0
    assert codes(fleet.world.nightly(**fleet.inputs())) == []


@pytest.mark.parametrize("offline", [False, True])
def test_pointing_a_ruled_entry_at_an_open_environment_is_not_silent(fleet, offline):
    start(fleet, match=IN_PROD, network="limited", deny=["removal"])
    external = {"environment_id": fleet.prod.add("handmade")["id"]}
    review = fleet.review(prod(api=external, p=LIMITED), offline=offline)
    assert (review.status, codes(review)) == (1, ["external-added", "policy"])


def test_an_offline_review_sees_two_names_for_one_variable(fleet):
    start(fleet, match=IN_PROD, network="limited")
    number = fleet.world.open(files={"envs/staging/n.yaml": file("staging", PROD_KEY, n=OPEN)})
    assert "wrong-account" in codes(fleet.world.review(number, offline=True))
