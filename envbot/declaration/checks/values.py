"""Warnings about values that are valid, and hardly what was meant."""

from collections.abc import Iterator
from typing import Any

from envbot.core.packages import looks_like_one_package
from envbot.core.problems import Problem
from envbot.core.quoting import Keys, quoted
from envbot.core.secrets import find_secrets
from envbot.core.stamp import digest
from envbot.declaration.document import Finding, section


def check_slips(body: dict[str, Any], keys: Keys) -> Iterator[Finding]:
    texts = [((*keys, "description"), body.get("description") or "")]
    texts += [((*keys, "metadata", k), value) for k, value in section(body, "metadata").items()]
    for manager, packages in section(body, "config", "packages").items():
        for index, package in enumerate(packages if isinstance(packages, list) else ()):
            place = (*keys, "config", "packages", manager, index)
            texts.append((place, package))
            if not looks_like_one_package(package):
                message = f"{quoted(package)} does not look like one package."
                remedy = "Give one package an item, and quote a version range that has a comma."
                yield (
                    place,
                    Problem("odd-package", message, remedy, "warning", subject=(keys, package)),
                )
    for place, text in texts:
        if secret := next((each for each in find_secrets(text) if each.certain), None):
            message = f"This value holds a secret ({secret.kind})."
            remedy = "Revoke it, and keep the new one in the provider's vault."
            yield (
                place,
                Problem(
                    "secret-in-field", message, remedy, "warning", subject=digest([place, text], 16)
                ),
            )
