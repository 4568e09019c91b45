"""This module finds what a reviewer must not miss, and what a YAML diff does not show."""

from collections.abc import Iterator, Mapping

from envbot.core.model import ALLOW_MCP_SERVERS, ALLOW_PACKAGE_MANAGERS, HOSTS, NETWORK, Value
from envbot.core.plan import CHANGING, Action, EnvironmentPlan, Outcome, Risk
from envbot.core.report import Report

_Moves = Mapping[str, tuple[Value, Value]]  # by field: the value before, and the value after


def find_risks(report: Report) -> list[Risk]:
    """Return the report's own risks, then the removals, the reverts and the wider networks."""
    items = [item for item in report.items if _takes_effect(item, report)]
    checks = [_widened_live] if report.rules.reports_edits else _CHECKS
    found = list(report.risks)
    for check in checks:
        for item in items:
            found += check(item)
    return found


def risks_of_writing(item: EnvironmentPlan) -> list[Risk]:
    """Return the risks of carrying out one item, whatever the gate has decided about it."""
    found: list[Risk] = []
    for check in _CHECKS:
        found += check(item)
    return found


def _takes_effect(item: EnvironmentPlan, report: Report) -> bool:
    if report.rules.writes and item.outcome is not Outcome.APPLIED:
        return False
    return item.action in CHANGING and item.outcome is not Outcome.LEFT_ALONE


def _removal(item: EnvironmentPlan) -> Iterator[Risk]:
    if item.action is Action.REMOVE:
        yield Risk("removal", item)


def _new_id(item: EnvironmentPlan) -> Iterator[Risk]:
    if item.replaces:
        yield Risk("new-id", item)


def _revert(item: EnvironmentPlan) -> Iterator[Risk]:
    if item.adopts_self_hosted or (item.action is Action.ADOPT and item.written):
        yield Risk("adoption", item)
    elif item.action is Action.UPDATE and item.overwrites_edit:
        yield Risk("live-edit-reverted", item)


def _widened(item: EnvironmentPlan) -> Iterator[Risk]:
    """Find where writing the declaration lets the environment reach more."""
    if item.action in (Action.UPDATE, Action.ADOPT):
        moves = {change.path: (change.before, change.after) for change in item.written}
        yield from _wider_network(item, moves)


def _widened_live(item: EnvironmentPlan) -> Iterator[Risk]:
    """Find where a live edit has let the environment reach more than is declared."""
    if item.live is None:
        return
    edits = [change for change in item.changes if change.edited_outside]
    yield from _wider_network(item, {edit.path: (edit.after, edit.before) for edit in edits})


def _wider_network(item: EnvironmentPlan, moves: _Moves) -> Iterator[Risk]:
    old_network, new_network = moves.get(NETWORK, (None, None))
    if new_network == "unrestricted":
        yield Risk("network-opened", item)
    if "unrestricted" in (old_network, new_network):
        return  # no list of hosts is wider than an open network
    old_hosts, new_hosts = moves.get(HOSTS, ((), ()))
    hosts = _as_set(new_hosts) - _as_set(old_hosts)
    flags = []
    for flag in (ALLOW_PACKAGE_MANAGERS, ALLOW_MCP_SERVERS):
        if flag in moves and moves[flag][1]:
            flags.append(flag)
    if hosts or flags:
        yield Risk("network-widened", item, {"flags": flags, "hosts": sorted(hosts)})


def _as_set(hosts: Value) -> set[str]:
    return set(hosts) if isinstance(hosts, tuple) else set()


_CHECKS = [_removal, _new_id, _revert, _widened]
