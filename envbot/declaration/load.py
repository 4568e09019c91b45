"""Every declaration that a run's paths stand for."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from envbot.core.model import Entry
from envbot.core.problems import EnvbotError, Problem
from envbot.core.quoting import quoted
from envbot.declaration.document import Document, LoadOptions
from envbot.declaration.parse import MAX_PROBLEMS, Parsed, examine
from envbot.source.paths import covers, folders
from envbot.source.tree import Tree


@dataclass(frozen=True)
class Declarations:
    documents: dict[str, Document] = field(default_factory=dict)  # those whose shape is sound
    entries: tuple[Entry, ...] = ()
    problems: tuple[Problem, ...] = ()
    broken: frozenset[str] = frozenset()  # declarations too broken to give their entries
    unmatched: tuple[str, ...] = ()  # paths without a declaration
    passed_over: frozenset[str] = frozenset()  # YAML files of other kinds
    readable: tuple[Document, ...] = ()  # `documents` and the sound parts of `broken`, to check


def load(tree: Tree, paths: Sequence[str], context: LoadOptions) -> Declarations:
    selected: dict[str, list[str]] = {}
    named: dict[str, bytes] = {}
    results: dict[str, Parsed | None] = {}
    for path in paths:
        file = posixpath.normpath(path)
        selected[path] = [file]
        try:
            if (raw := tree.read(file)) is not None:
                named[file] = raw
            else:
                selected[path] = [f for f in tree.files(folders([file])[0]) if covers([file], f)]
        except EnvbotError as error:
            results[file] = _refused(error)

    # A file and a link to it are one declaration, known by the file's own name if that is there.
    files = {file for found in selected.values() for file in found} - results.keys()
    real: dict[str, str] = {}
    for file in sorted(files):
        try:
            real[file] = tree.resolve(file)
        except EnvbotError as error:
            results[file] = _refused(error)
    chosen = {target: target if target in real else file for file, target in reversed(real.items())}
    insisted = {chosen[real[file]]: raw for file, raw in named.items()}
    for file in chosen.values():
        results[file] = _examine(tree, file, insisted.get(file), context)

    unmatched = (
        path
        for path, found in selected.items()
        if not any(results[chosen[real[file]] if file in real else file] for file in found)
    )
    return _collect(dict(sorted(results.items())), tuple(unmatched))


def _examine(tree: Tree, file: str, named: bytes | None, context: LoadOptions) -> Parsed | None:
    try:
        raw = tree.read(file) if named is None else named
    except EnvbotError as error:
        return _refused(error)
    return None if raw is None else examine(file, raw, context, named is not None)


def _refused(error: EnvbotError) -> Parsed:
    if error.problem.file is None:  # not a file's fault, such as a failed download
        raise error
    return Parsed([error.problem])


def _collect(results: dict[str, Parsed | None], unmatched: tuple[str, ...]) -> Declarations:
    parsed = {file: result for file, result in results.items() if result}
    documents = {file: p.document for file, p in parsed.items() if p.document and p.sound}
    readable = tuple(p.document for p in parsed.values() if p.document)
    problems = [problem for result in parsed.values() for problem in result.problems]
    return Declarations(
        documents=documents,
        entries=tuple(entry for document in documents.values() for entry in document.entries),
        problems=(*problems, *islice(_twins(readable), MAX_PROBLEMS)),
        broken=frozenset(parsed.keys() - documents.keys()),
        unmatched=unmatched,
        passed_over=frozenset(results.keys() - parsed.keys()),
        readable=readable,
    )


def _twins(documents: Iterable[Document]) -> Iterator[Problem]:
    first: dict[tuple[str, str], Entry] = {}
    for document in documents:
        for entry in document.entries:
            if not entry.managed or not entry.name:
                continue
            if (other := first.setdefault((entry.provider, entry.name), entry)) is not entry:
                title = document.traits[entry.provider].title
                by = f"{quoted(other.key)} in " if other.key else ""
                message = (
                    f"The name {quoted(entry.name)} on {title} is already declared by "
                    f"{by}{quoted(other.file)}."
                )
                problem = Problem("duplicate-name", message, "Give one of them another `name`.")
                yield document.locate(((*document.entry_keys_path(entry.key), "name"), problem))
