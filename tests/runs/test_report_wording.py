"""What a comment says in a whole run is true of a workflow, and leads to a safe next step."""

from tests.runs.world import described, failure


def test_a_hold_speaks_of_no_prompt_and_its_way_out_spares_other_live_edits(world):
    world.push(described(a="1", b="1"))
    number = world.reviewed(described(a="2", b="1"))
    world.edit("a", "hotfix")
    world.merge(number)
    world.edit("b", "another team's hotfix")
    comment = world.comment(number)
    assert "1 held" in comment
    assert "prompt" not in comment
    assert "with `overwrite` and `only: a`." in comment
    world.dispatch(mode="apply", overwrite=True, only="a")
    assert world.live() == {"a": "2", "b": "another team's hotfix"}


def test_an_expired_key_asks_for_no_push(world):
    world.push(described(a="1"))
    number = world.open(described(a="2"))
    world.cloud.intercept = lambda request: failure(401)
    assert world.review(number).status == 1
    assert "re-run this job" in world.comment(number)
    assert "push again" not in world.comment(number)


def test_the_caution_of_a_removal_becomes_a_note_in_the_past_tense(world):
    world.push(described(a="1", b="1"))
    number = world.reviewed(described(a="1"))
    assert "> [!CAUTION]\n> - Merging archives `b`." in world.comment(number)
    world.merge(number)
    assert "> [!NOTE]\n> - This apply archived `b`." in world.comment(number)
    assert "CAUTION" not in world.comment(number)
