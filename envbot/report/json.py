"""This module renders a report as the JSON that schemas/report.schema.json describes."""

import json
from dataclasses import asdict
from typing import Any

from envbot.core.model import Value
from envbot.core.plan import Action, EnvironmentPlan, Omission
from envbot.core.report import Report
from envbot.core.secrets import Masker
from envbot.report.notes import note_text
from envbot.report.risks import risk_sentences

VERSION = 1


def render(report: Report, masker: Masker) -> str:
    masker = masker.for_items(report.items)

    def mask(text: str | None) -> str | None:
        return text and masker.mask(text)

    document = {
        "version": VERSION,
        "kind": report.kind,
        "problems": [
            {
                "severity": problem.severity,
                "code": problem.code,
                "message": mask(problem.message),
                "remedy": mask(problem.remedy),
                "file": mask(problem.file),
                "line": problem.line,
            }
            for problem in report.problems
        ],
        "environments": [_environment(item, masker) for item in report.items],
        "risks": [mask(risk) for risk in risk_sentences(report)],
        "omissions": [_omission(omission, masker) for omission in report.omissions],
        "files": [mask(file) for file in report.files],
        "not_compared": mask(report.not_compared),
        "notice": mask(report.notice),
    }
    # A runner obeys `##[` anywhere in a log; the escape reads back as the same text.
    return json.dumps(document, indent=2).replace("##[", "##\\u005b") + "\n"


def _omission(omission: Omission, masker: Masker) -> dict[str, str | None]:
    return {field: text and masker.mask(text) for field, text in asdict(omission).items()}


def _environment(item: EnvironmentPlan, masker: Masker) -> dict[str, Any]:
    entry = item.entry or item.base
    # An external's id is the value of a variable, and those are never printed.
    external = item.action is Action.EXTERNAL or (item.entry and item.entry.external_id)
    unmanaged = item.live.unmanaged_paths if item.live else []
    return {
        "name": masker.mask(item.name),
        "provider": item.provider,
        "action": item.action,
        "id": masker.mask(item.live.id) if item.live and not external else None,
        "file": entry and masker.mask(entry.file),
        "key": entry and masker.mask(entry.key),
        "changes": [
            {
                "path": masker.mask(change.path),
                "origin": change.origin,
                "before": _value(change.path, change.before, masker),
                "after": _value(change.path, change.after, masker),
            }
            for change in item.changes
        ],
        "outcome": item.outcome,
        "disposal": item.disposal,
        "note": masker.mask(note_text(item)),
        "unmanaged": [masker.mask(path) for path in unmanaged],
    }


def _value(path: str, value: Value, masker: Masker) -> Value:
    if isinstance(value, tuple):
        return tuple(masker.mask(entry) for entry in value)
    return masker.mask_field(path, value) if isinstance(value, str) else value
