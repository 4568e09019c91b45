from dataclasses import replace

import pytest

from envbot.core.consent import Consent
from envbot.core.gate import Limits, decide, decide_step
from envbot.core.plan import Plan, Step
from envbot.core.problems import Problem
from envbot.core.reviews import fingerprints_shown
from envbot.report.notes import note_text
from tests.core.builders import applied, by_hand, entry, plan

OLD, NEW = entry(description="old"), entry(description="new")
MERGE = Consent(merge=True)
CASES = {
    "matches its stamp": ([NEW], applied(OLD), [OLD]),
    "matches the base": ([NEW], by_hand(description="old"), [OLD]),
    "edited to the new value": ([NEW], applied(OLD, description="new"), [OLD]),
    "only drift": ([OLD], applied(OLD, description="x"), [OLD]),
    "conflict": ([NEW], applied(OLD, description="x"), [OLD]),
    "change and drift": ([NEW], applied(OLD, setup_script="x"), [OLD]),
    "adoption of the same": ([NEW], by_hand(description="new"), []),
    "adoption of another": ([NEW], by_hand(), []),
    "self-hosted adoption": ([entry(type="self_hosted")], by_hand(type="self_hosted"), []),
    "removal": ([], applied(OLD), [OLD]),
    "removal of an edit": ([], applied(OLD, setup_script="x"), [OLD]),
    "prune": ([], applied(OLD), []),
    "prune of an edit": ([], applied(OLD, description=""), []),
}


def decided(items, consent=MERGE, most=3, only=(), **more):
    whole = Plan(tuple(map(Step, items)), **more)
    return decide(whole, consent, Limits(only, most)).items


def item_for(case):
    entries, live, base = CASES[case]
    (item,) = plan(entries, [live], base, prune=True)
    return item


@pytest.mark.parametrize(
    ("case", "unseen", "seen"),
    [
        ("matches its stamp", None, None),
        ("matches the base", None, None),
        ("edited to the new value", None, None),
        ("only drift", "left_alone", "left_alone"),
        ("conflict", "held", None),
        ("change and drift", "held", None),
        ("adoption of the same", None, None),
        ("adoption of another", "held", None),
        ("self-hosted adoption", "held", None),
        ("removal", None, None),
        ("removal of an edit", "held", None),
        ("prune", None, None),
        ("prune of an edit", "held", None),
    ],
)
def test_a_merge(case, unseen, seen):
    item = item_for(case)
    assert decide_step(item, MERGE).outcome == unseen
    assert decide_step(item, replace(MERGE, seen=fingerprints_shown([item]))).outcome == seen
    assert decide_step(item, replace(MERGE, overwrite=True)).outcome is None


def test_a_manual_apply_reverts_drift_once_it_is_confirmed():
    item = item_for("only drift")
    assert decide_step(item, Consent()).outcome == "held"
    assert decide_step(item, Consent(seen=fingerprints_shown([item]))).outcome is None


def test_having_seen_one_state_unlocks_no_other():
    item = item_for("conflict")
    consent = replace(MERGE, seen=fingerprints_shown([item]))
    edited_again = replace(item.live, spec=replace(item.live.spec, description="y"))
    for live in (edited_again, replace(item.live, id="env_other")):
        assert decide_step(replace(item, live=live), consent).outcome == "held"


def test_too_many_removals_are_all_held():
    base = [entry(f"env-{n}") for n in range(4)]
    items = plan([], [applied(each) for each in base], base)
    assert [item.outcome for item in decided(items, most=4)] == [None] * 4
    held = decided(items, most=3)
    assert [item.outcome for item in held] == ["held"] * 4
    assert "`max_removals`" in note_text(held[0])


def test_deleting_config_that_was_set_by_hand_needs_a_witness():
    live = replace(applied(OLD), unmanaged={("env",): {"A": "b"}})
    (deleted,), (archived,) = (plan([], [live], [OLD], on_remove=x) for x in ("delete", "archive"))
    assert "`config.env`" in note_text(deleted)
    assert (decide_step(deleted, MERGE).outcome, decide_step(archived, MERGE).outcome) == (
        "held",
        None,
    )


def test_a_prompt_confirms_no_write_that_came_up_while_it_waited():
    live = applied(OLD)
    shown = plan([NEW], [live], prune=True)
    now = plan([NEW], [live, applied(entry("a-colleagues"))], prune=True)
    assert [item.outcome for item in decided(now, Consent(confirmed=shown))] == [None, "held"]


def test_an_error_in_the_plan_stops_every_write_and_an_unread_account_does_not():
    items, error = plan([NEW], []), (Problem("any", "Wrong."),)
    (stopped,) = decided(items, Consent(overwrite=True), problems=error)
    assert (stopped.permit, stopped.outcome) == (None, "not_run")
    assert decided(items, account_problems=error)[0].permit
