"""The files that `envbot init` writes, made from the templates beside this module."""

import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from string import Formatter

import yaml

from envbot.providers import Provider

WORKFLOWS = tuple(f"envbot-{job}.yml" for job in ("review", "apply", "nightly", "manual"))

_LIMITED = ("type: limited", "allowed_hosts: [api.example.com]", "allow_package_managers: true")
_SCRIPT = (
    "# Runs each time a sandbox is prepared: keep it repeatable and free of secrets.",
    "setup_script: |",
    "  set -euo pipefail",
    '  mkdir -p "${HOME}/.cache"',
)


def variables(provider: Provider) -> dict[str, str]:
    """The variable behind each key of the provider's block: its credential and address parts."""
    parts = [part for _, part, _, _ in Formatter().parse(provider.address) if part]
    named = {part: f"{provider.traits.name}_{part}".upper() for part in parts}
    return {"api_key": provider.credential_variables[0], **named}


def declaration(provider: Provider, *, name: str, schema: str) -> str:
    traits = provider.traits
    return _fill(
        "agents.yaml",
        {
            "schema": [schema],
            "provider": [traits.name],
            "settings": [f"{key}: ${{{each}}}" for key, each in variables(provider).items()],
            "name": [name],
            "networking": _LIMITED if traits.limited_networking else ["type: unrestricted"],
            "script": _SCRIPT if traits.script_bytes else [],
        },
    )


def workflows(
    secrets: Sequence[str], *, action: str, branch: str, watched: str, inputs: Mapping[str, str]
) -> dict[str, str]:
    """Each workflow's text by its file name. `watched` is a pattern for the path filter."""
    values = {
        "action": [_scalar(action)],
        "branch": [_scalar(literal(branch))],
        "filter": [_scalar(watched)],
        "secrets": [f"{each}: ${{{{ secrets.{each} }}}}" for each in secrets],
        "inputs": [f"{key}: {_scalar(value)}" for key, value in inputs.items()],
    }
    return {name: _fill(name, values) for name in WORKFLOWS}


def literal(text: str) -> str:
    """The pattern that matches only `text` in a workflow's branch or path filter."""
    return re.sub(r"[*?+!\[\]]", r"\\\g<0>", text)


def _scalar(text: str) -> str:
    return yaml.safe_dump([text], allow_unicode=True, width=2**16).removeprefix("- ").rstrip()


def _fill(template: str, values: Mapping[str, Sequence[str]]) -> str:
    """Writes a line that holds `%name` once for each value of that name."""
    text = files(__name__).joinpath(f"{template}.in").read_text(encoding="utf-8")
    return re.sub(
        r"(?m)^(.*)%([a-z]+)(.*\n)",
        lambda line: "".join(line[1] + value + line[3] for value in values[line[2]]),
        text,
    )
