"""What a reviewer must not miss, and a YAML diff does not show."""

from collections.abc import Iterator, Sequence

from envbot.core.model import ALLOW_MCP_SERVERS, ALLOW_PACKAGE_MANAGERS, HOSTS, NETWORK, Value
from envbot.core.plan import Action, EnvironmentPlan, Outcome, Report

_ACTORS = {
    "review": "Merging",
    "plan": "Applying",
    "apply": "This apply",
    "drift": "A live edit",
    "sync": "A live edit",
}
_REMOVALS = {
    "archive": "archives {}",
    "delete": "deletes {} for good",
    "keep": "stops managing {}, which stays live",
}
_FLAGS = {ALLOW_PACKAGE_MANAGERS: "package registries", ALLOW_MCP_SERVERS: "MCP servers"}
_MOST_LISTED = 8


def risks(report: Report) -> list[str]:
    """Sentences with names in backticks: the report's own, then removals, reverts and networks."""
    several = len({item.provider for item in report.items}) > 1
    from_live = report.kind in ("drift", "sync")
    items = [item for item in report.items if _takes_effect(item, report)]
    found = list(report.risks)
    for check in (_live_widening,) if from_live else (_removal, _revert, _widening):
        for item in items:
            held = item.outcome is Outcome.HELD and not from_live
            actor = "Once its hold is lifted, applying" if held else _ACTORS[report.kind]
            found += [f"{actor} {deed}." for deed in check(item, title(item, several))]
    return found


def title(item: EnvironmentPlan, with_provider: bool) -> str:
    return f"`{item.name}` on {item.provider}" if with_provider else f"`{item.name}`"


def join_with_and(words: Sequence[str]) -> str:
    """`a, b and c`; a long list ends in a count."""
    if len(words) > _MOST_LISTED:
        words = [*words[: _MOST_LISTED - 1], f"{len(words) - _MOST_LISTED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _takes_effect(item: EnvironmentPlan, report: Report) -> bool:
    if report.kind == "apply" and item.outcome is not Outcome.APPLIED:
        return False
    changing = item.action in (Action.UPDATE, Action.ADOPT, Action.REMOVE)
    return changing and report.kind in _ACTORS and item.outcome is not Outcome.LEFT_ALONE


def _removal(item: EnvironmentPlan, name: str) -> Iterator[str]:
    if item.action is Action.REMOVE:
        edited = " (it has live edits)" if item.edited_outside else ""
        yield _REMOVALS[item.disposal or "archive"].format(name) + edited


def _revert(item: EnvironmentPlan, name: str) -> Iterator[str]:
    if item.action is Action.ADOPT and item.changes:
        yield f"adopts {name} and overwrites settings that were made by hand"
    elif item.action is Action.ADOPT and item.live and item.live.spec.type == "self_hosted":
        yield f"adopts {name}, which is self-hosted"
    elif item.action is Action.UPDATE and item.edited_outside:
        yield f"reverts a live edit to {name}"


def _widening(item: EnvironmentPlan, name: str) -> Iterator[str]:
    if item.action is not Action.REMOVE:
        yield from _wider({c.path: (c.before, c.after) for c in item.changes}, name)


def _live_widening(item: EnvironmentPlan, name: str) -> Iterator[str]:
    yield from _wider({c.path: (c.after, c.before) for c in item.changes if c.edited_outside}, name)


def _wider(moves: dict[str, tuple[Value, Value]], name: str) -> Iterator[str]:
    old_network, new_network = moves.get(NETWORK, (None, None))
    if new_network == "unrestricted":
        yield f"opens the network of {name} to every host"
    if "unrestricted" in (old_network, new_network):
        return  # no list of hosts is wider than an open network
    sides = moves.get(HOSTS, ((), ()))
    old, new = (set(side) if isinstance(side, tuple) else set() for side in sides)
    hosts = sorted(new - old, key=lambda host: ("*" not in host, host))
    reach = [what for flag, what in _FLAGS.items() if flag in moves and moves[flag][1]]
    reach += [f"every host matching `{host}`" if "*" in host else f"`{host}`" for host in hosts]
    if reach:
        yield f"lets {name} reach {join_with_and(reach)}"
