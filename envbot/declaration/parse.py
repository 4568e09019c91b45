"""One file: from its bytes to a document and every problem in it."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from envbot.core.problems import EnvbotError, Problem, has_errors
from envbot.core.quoting import Keys
from envbot.declaration.checks.references import check_references, check_variables
from envbot.declaration.checks.shape import check_shape
from envbot.declaration.detect import kind_of, looks_declared, worth_reading
from envbot.declaration.document import Document, Finding, LoadOptions, section
from envbot.declaration.entries import build_entries, check_entries, provider_blocks
from envbot.yamlfile.nodes import YamlText
from envbot.yamlfile.read import read

MAX_PROBLEMS = 1_000


@dataclass(frozen=True)
class Parsed:
    problems: list[Problem]
    document: Document | None = None  # unless `sound`, only the parts that could be understood
    sound: bool = False


def parse(file: str, raw: bytes, context: LoadOptions) -> tuple[Document | None, list[Problem]]:
    """For a file that has to be a declaration. There is a document if its shape is sound."""
    parsed = examine(file, raw, context, named=True)
    assert parsed is not None
    return parsed.document if parsed.sound else None, parsed.problems


def examine(file: str, raw: bytes, context: LoadOptions, named: bool) -> Parsed | None:
    """None for YAML of another kind, unless the file was `named` as a path."""
    if not named and not worth_reading(raw):
        return None
    try:
        data = read(raw)
    except EnvbotError as error:
        return Parsed([replace(error.problem, file=file)]) if named or looks_declared(raw) else None
    if kind := kind_of(data, named):
        blank = Document(file, raw, data, kind == "single", "", {}, (), {}, YamlText(raw))
        return _check(blank, context)
    message = "The file is neither a project file nor a single-environment file."
    remedy = "Give it `environments`, or `name` and `config`; or leave it out of the paths."
    problem = Problem("not-a-declaration", message, remedy, file=file, line=1)
    return Parsed([problem]) if named else None


def _check(document: Document, context: LoadOptions) -> Parsed:
    single = document.single
    shape, complete = _capped(check_shape(document.data, single))
    if not complete:
        return Parsed(_located(document, shape, complete))
    faulty = {keys for keys, problem in shape if problem.severity == "error"}
    data = _without(document.data, faulty)

    project = _project(document, data, context)
    entries, unplaced = build_entries(document.file, data, single, project, faulty, context)
    if entries and not project:
        message = "The project has no name, and the repository's name cannot be found out here."
        remedy = "Pass `--project`" + ("." if single else ", or set `project` in the file.")
        unplaced.append(((), Problem("no-project", message, remedy)))
    document = replace(
        document,
        project=project,
        providers=provider_blocks({} if single else data, entries, context),
        entries=entries,
        traits=context.traits,
    )
    rest = chain(check_entries(document, data), () if single else _check_sections(document, faulty))
    # A value that the schema refused is missing from `data`; whatever follows from that is noise.
    fresh = (each for each in rest if each[0] not in faulty)
    problems = _located(document, *_capped(chain(shape, unplaced, fresh)))
    return Parsed(problems, document, not faulty and not has_errors(p for _, p in unplaced))


def _check_sections(document: Document, faulty: set[Keys]) -> Iterator[Finding]:
    yield from check_variables(document.project, ("project",))
    if not faulty or section(document.data, "environments"):
        yield from check_references(document.data)


def _project(document: Document, data: dict[str, Any], context: LoadOptions) -> str:
    folder = posixpath.basename(posixpath.dirname(document.file))
    own = None if document.single else data.get("project") or folder
    return context.project or own or context.repository


def _without(data: Any, faulty: set[Keys]) -> Any:
    """A copy in which the sound values can still be checked. A list keeps its indexes."""
    below: dict[str | int, set[Keys]] = {}
    for keys in faulty:
        below.setdefault(keys[0], set()).add(keys[1:])
    copy = data.copy()
    for key, rest in below.items():
        if () not in rest:
            copy[key] = _without(data[key], rest)
        elif isinstance(copy, list):
            copy[int(key)] = ""
        else:
            copy.pop(key, None)
    return copy


def _capped(findings: Iterable[Finding]) -> tuple[list[Finding], bool]:
    """And whether every error is among them. A flood of warnings never hides an error."""
    errors: list[Finding] = []
    others: list[Finding] = []
    for finding in findings:
        kept = errors if finding[1].severity == "error" else others
        if len(kept) < MAX_PROBLEMS:
            kept.append(finding)
        elif kept is errors:
            return errors, False
    return errors + others, True


def _located(document: Document, findings: list[Finding], complete: bool) -> list[Problem]:
    problems = sorted(dict.fromkeys(map(document.locate, findings)), key=lambda p: p.line or 0)
    if not complete:
        message = f"Checking stopped after {MAX_PROBLEMS:,} errors in this file."
        remedy = "Fix these, and run again."
        problems.append(Problem("too-many-problems", message, remedy, "notice", document.file))
    return problems
