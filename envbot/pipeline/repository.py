"""What the planner may ask about the repository's other files, which are read only when it does."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from envbot.core.model import Entry, Live
from envbot.core.ownership import Repository
from envbot.core.problems import EnvbotError
from envbot.declaration.load import Declarations, load
from envbot.declaration.parse import parse
from envbot.pipeline.run import Run
from envbot.providers.account import expand
from envbot.source.paths import covers
from envbot.source.tree import Tree


def describe(run: Run, paths: Sequence[str], tree: Tree, head: Declarations) -> Repository:
    @cache
    def entries_in(file: str) -> Sequence[Entry] | None:
        if file in head.documents:
            return head.documents[file].entries
        if file.startswith("/") or ".." in file.split("/"):  # a stamp is not to be trusted
            return ()
        try:
            raw = tree.read(file)
        except EnvbotError:
            return None
        if raw is None:
            return ()
        document, _ = parse(file, raw, run.load_options)
        return document.entries if document else None

    @cache
    def references() -> tuple[dict[tuple[str, str], str], dict[str, bytes]]:
        """The file by provider and name or id, and the bytes of files too broken to say."""
        everything = load(tree, ["."], run.load_options)
        files = {}
        for entry in (*everything.entries, *head.entries):
            files[entry.provider, entry.name] = entry.file
            with suppress(EnvbotError):  # a variable that only another job sets
                files[entry.provider, expand(entry.external_id or "", run.env)] = entry.file
        broken = {}
        for file in everything.broken:
            with suppress(EnvbotError):
                broken[file] = tree.read(file) or b""
        return files, broken

    def referrer(provider: str, live: Live) -> str | None:
        files, broken = references()
        words = live.spec.name, live.id
        mentions = (f for f, raw in broken.items() if any(_mentions(raw, word) for word in words))
        return (
            files.get((provider, words[0]))
            or files.get((provider, words[1]))
            or next(mentions, None)
        )

    covered = cache(lambda file: covers(paths, file))
    return Repository(run.repository_id, covered, entries_in, referrer)


def _mentions(raw: bytes, word: str) -> bool:
    escaped = re.escape(word.encode(errors="replace"))
    return bool(re.search(rb"(?<![\w-])%b(?![\w-])" % escaped, raw))
