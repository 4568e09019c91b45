"""Files with templates, beside the same environments written out by a merge of this module's."""

from dataclasses import dataclass

import yaml
from hypothesis import strategies as st

FILE, SHARED = "envs/agents.yaml", "shared/base.yaml"
_PINS = ["ruff==1", "ruff==2", "ruff", "pytest==8", "mypy"]
_HOSTS = ["a.example.com", "b.example.com", "*.example.org"]
_SCRIPTS = ["echo one\n", "echo two", "echo 3\n\necho 4\n"]


@dataclass(frozen=True)
class Fleet:
    files: dict
    written_out: dict


def _some(values):
    return st.lists(st.sampled_from(values), min_size=1, max_size=2, unique=True)


_layers = st.fixed_dictionaries(
    {},
    optional={
        "description": st.sampled_from(["", "One", "Two"]),
        "network": st.sampled_from(["limited", "limited", "unrestricted"]),
        "allowed_hosts": _some(_HOSTS),
        "allow_mcp_servers": st.booleans(),
        "pip": _some(_PINS),
        "apt": _some(["jq", "jq==1", "curl"]),
        "script": st.sampled_from(_SCRIPTS),
        "metadata": st.dictionaries(st.sampled_from(["team", "tier"]), st.sampled_from("abc")),
    },
)


@st.composite
def fleets(draw):
    """Templates t0 and t1 stand in another file, and each template may extend earlier ones."""
    layers, parents = {}, {}
    templates = [f"t{number}" for number in range(4)]
    entries = [f"e{number}" for number in range(3)]
    for index, name in enumerate(templates + entries):
        layers[name] = draw(_layers)
        parents[name] = draw(st.permutations(templates[:index]))[: draw(st.integers(0, 2))]
    for name in entries:
        flat = _flatten(name, layers, parents)
        if "network" not in flat:
            layers[name] = {**layers[name], "network": "limited"}

    def declared(names, in_shared=False):
        result = {}
        for name in names:
            elsewhere = () if in_shared else templates[:2]
            extends = [f"../{SHARED}#{p}" if p in elsewhere else p for p in parents[name]]
            result[name] = _shaped(layers[name])
            if extends:
                result[name]["extends"] = extends[0] if len(extends) == 1 else extends
        return result

    top = {"providers": {"qoder": {}}}
    own = {"templates": declared(templates[2:]), "environments": declared(entries)}
    flat = {name: _shaped(_flatten(name, layers, parents)) for name in entries}
    files = {FILE: top | own, SHARED: {"templates": declared(templates[:2], in_shared=True)}}
    return Fleet(_dumped(files), _dumped({FILE: top | {"environments": flat}}))


def _order(name, parents):
    before = [each for parent in parents[name] for each in _order(parent, parents)]
    return list(dict.fromkeys([*before, name]))


def _flatten(name, layers, parents):
    flat = {}
    for layer in (layers[each] for each in _order(name, parents)):
        for field, value in layer.items():
            old = flat.get(field)
            if old and field == "script":
                value = old.removesuffix("\n") + "\n" + value
            elif old and field == "metadata":
                value = old | value
            elif old and isinstance(value, list):
                named = {item.split("=")[0] for item in value}
                value = [item for item in old if item.split("=")[0] not in named] + value
            flat[field] = value
    return flat


def _shaped(layer):
    def taken(**names):
        return {key: layer[field] for key, field in names.items() if field in layer}

    networking = taken(
        type="network", allowed_hosts="allowed_hosts", allow_mcp_servers="allow_mcp_servers"
    )
    if "type" in networking:
        networking["allow_package_managers"] = True
    sections = {"networking": networking, "packages": taken(pip="pip", apt="apt")}
    config = {key: value for key, value in sections.items() if value} | taken(setup_script="script")
    return taken(description="description", metadata="metadata") | (
        {"config": config} if config else {}
    )


class _WithoutAnchors(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def _dumped(files):
    return {file: yaml.dump(data, Dumper=_WithoutAnchors) for file, data in files.items()}
