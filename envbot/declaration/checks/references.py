"""What refers to something else: OpenAgentPack's sections to environments, `${VAR}` to nothing."""

import re
from collections.abc import Iterator
from typing import Any

from envbot.core.problems import Problem
from envbot.core.quoting import Keys, dotted, quoted
from envbot.declaration.checks.spelling import nearest
from envbot.declaration.document import Finding, at, section

_VARIABLE = re.compile(r"\$\{[A-Za-z_{]")


def forwarded(data: dict[str, Any]) -> set[tuple[str, str]]:
    """The key and provider of each environment that an agent reaches through another API."""
    return {
        (agent["environment"], provider)
        for agent in section(data, "agents").values()
        for provider, delivery in section(agent, "delivery").items()
        if at(delivery, "type") == "forward" and isinstance(agent.get("environment"), str)
    }


def check_references(data: dict[str, Any]) -> Iterator[Finding]:
    declared = section(data, "environments")
    for group in ("agents", "deployments"):
        for user, body in section(data, group).items():
            key = at(body, "environment")
            if isinstance(key, str) and key not in declared:
                keys = (group, user, "environment")
                named = (k for k, entry in declared.items() if at(entry, "name") == key)
                near = next(named, None) or nearest(key, declared)
                message = f"{dotted(keys)} is {quoted(key)}, which is no key of `environments`."
                remedy = f"Did you mean {quoted(near)}?" if near else "Declare it, or use another."
                yield keys, Problem("unknown-environment", message, remedy)


def check_variables(value: Any, keys: Keys) -> Iterator[Finding]:
    """Warns of each `${VAR}` below `keys`, other than in a script, where it belongs to bash."""
    if isinstance(value, str):
        if _VARIABLE.search(value):
            message = f"The variable in {dotted(keys)} is not expanded: it is sent as written."
            remedy = "Write the value itself. Only `providers` and `environment_id` take variables."
            yield keys, Problem("variable-not-expanded", message, remedy, "warning", subject=value)
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if (*keys[-1:], key) != ("config", "setup_script"):
                yield from check_variables(item, (*keys, key))
