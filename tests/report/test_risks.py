import pytest

from envbot.core.model import Spec
from envbot.core.plan import Outcome
from envbot.core.report import Report
from envbot.report.risks import risk_sentences
from tests.report.scenes import HOTFIX, remove, review, update

LIMITED = Spec("a", network="limited", allowed_hosts=("x.example.com",))
OPEN = {"network": "unrestricted", "allowed_hosts": ()}


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (update(LIMITED, head=OPEN), "Merging opens the network of `a` to every host."),
        (update(LIMITED, head={"allow_mcp_servers": True}), "Merging lets `a` reach MCP servers."),
        (
            update(LIMITED, head={"allowed_hosts": ("b.example.com", "*.example.net")}),
            "Merging lets `a` reach every host matching `*.example.net` and `b.example.com`.",
        ),
        (update(LIMITED, live=HOTFIX), "Merging reverts a live edit to `a`."),
        (remove(LIMITED, "delete"), "Merging deletes `a` for good."),
    ],
)
def test_a_risk_is_named(item, expected):
    assert risk_sentences(review(item)) == [expected]


@pytest.mark.parametrize(
    "item",
    [
        update(Spec("a"), head={"network": "limited", "allowed_hosts": ("x.example.com",)}),
        update(LIMITED, head={"allowed_hosts": ()}),
        update(LIMITED, live={"allowed_hosts": ()}, outcome=Outcome.LEFT_ALONE),
    ],
)
def test_narrowing_and_what_is_left_alone_are_no_risk(item):
    assert risk_sentences(review(item)) == []


def test_the_drift_check_looks_the_other_way():
    report = Report("drift", items=(update(LIMITED, live=OPEN),))
    assert risk_sentences(report) == ["A live edit opens the network of `a` to every host."]


def test_an_apply_lists_only_what_it_did():
    assert risk_sentences(Report("apply", items=(remove(LIMITED, outcome=Outcome.HELD),))) == []
