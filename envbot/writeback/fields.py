"""Live values put into an entry's data, in the declaration's own shape and order."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from envbot.core.model import METADATA, NETWORK, SCRIPT, TYPE, Spec, Value
from envbot.core.packages import stem
from envbot.declaration.document import at

Data = Mapping[str, Any]
NETWORKING = "config.networking"
_ORDER = ("name", "description", "scope", "provider", "config", "metadata")
_CONFIG_ORDER = ("type", "networking", "packages", "setup_script")


def unit_of(path: str, changed: Iterable[str]) -> str:
    """Fields that make sense only together are written together, under the returned path."""
    if path.startswith("config.") and TYPE in changed:
        return "config"
    return NETWORKING if path.startswith(NETWORKING) else path


def with_live(entry: Data, paths: Iterable[str], live: Spec) -> Data:
    paths = list(paths)
    if NETWORK in paths:
        # Hosts and flags that `unrestricted` made idle would come to life.
        paths += [p for p in live.fields if p.startswith(NETWORKING) and p not in paths]
    for path in paths:
        keys = path.split(".", 1 if path.startswith(METADATA) else -1)
        if keys[0] == "config" and not entry.get("config"):
            entry = put(entry, ("config", "type"), live.type)
        value = live.fields.get(path)
        old = at(entry, *keys)
        idle = path.startswith(NETWORKING) and path != NETWORK and live.network == "unrestricted"
        if value is None or idle or (value == "" and keys[0] != "metadata" and path != SCRIPT):
            entry = entry if old is None else put(entry, keys, None)
        elif old is not None or value not in ((), False):
            entry = put(entry, keys, _in_place_of(old, value))
    if TYPE in paths and live.type == "self_hosted":
        for section in ("networking", "packages"):
            entry = put(entry, ("config", section), None)
    return entry


def put(data: Data, keys: Sequence[str], value: Any, order: Sequence[str] = _ORDER) -> Data:
    """A copy with `value` at `keys`, or without that key for None. Parents are made as needed."""
    key, *rest = keys
    if rest:
        value = put(data.get(key) or {}, rest, value, _CONFIG_ORDER if key == "config" else ())
    if value is None:
        return {k: v for k, v in data.items() if k != key}
    if key in data or key not in order:
        return {**data, key: value}
    pairs = list(data.items())
    later = order[order.index(key) :]
    index = next((i for i, (k, _) in enumerate(pairs) if k in later), len(pairs))
    return dict([*pairs[:index], (key, value), *pairs[index:]])


def _in_place_of(old: Any, value: Value) -> Any:
    if not isinstance(value, tuple):
        return value
    declared, live = set(old or ()), set(value)
    new = [item for item in value if item not in declared]
    result = []
    for item in old or ():
        if item in live:
            result.append(item)
        elif successor := next((each for each in new if stem(each) == stem(item)), None):
            new.remove(successor)
            result.append(successor)
    return result + new
