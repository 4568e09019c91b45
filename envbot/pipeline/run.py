"""A run holds what all its jobs share: the settings, the masker and the signal to stop."""

import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TextIO, TypeVar

from envbot.core.secrets import Masker
from envbot.core.stamp import source_of
from envbot.core.tags import Author
from envbot.declaration.document import LoadOptions
from envbot.pipeline.settings import Settings
from envbot.providers import PROVIDERS, SINGLE_FILE_PROVIDER, TRAITS
from envbot.providers.keyring import Keyring
from envbot.providers.logins import secret_variables

T = TypeVar("T")

_LONG_WORK = 20  # steps; anything shorter is over before progress could be read


@dataclass(frozen=True)
class Run:
    settings: Settings
    env: Mapping[str, str] = field(repr=False)
    masker: Masker
    keyring: Keyring = field(repr=False)  # tells the masker each token that the run gets
    repository_name: str = ""
    repository_id: str | None = None
    branch: str | None = None  # the deploy branch; None on the command line
    stop: threading.Event = field(default_factory=threading.Event)
    resources: ExitStack = field(default_factory=ExitStack)  # closed when the run ends

    @property
    def load_options(self) -> LoadOptions:
        return LoadOptions(
            traits=TRAITS,
            repository=self.repository_name,
            project=self.settings.project or None,
            provider=self.settings.provider or None,
            single_provider=SINGLE_FILE_PROVIDER,
        )

    @property
    def author(self) -> Author:
        return Author(self.repository_id, source_of(self.branch))

    @property
    def debugging(self) -> bool:
        """Say whether GitHub's debug logging is on for this run."""
        return self.env.get("RUNNER_DEBUG") == "1"

    def colour(self, stream: TextIO) -> bool:
        return stream.isatty() and not self.env.get("NO_COLOR") and self.env.get("TERM") != "dumb"

    @contextmanager
    def stopping_cleanly(self) -> Iterator[None]:
        """Let SIGINT and SIGTERM set `stop`, so that writes under way end and are reported."""
        signals = (signal.SIGINT, signal.SIGTERM)
        before = {each: signal.signal(each, lambda *_: self.stop.set()) for each in signals}
        try:
            yield
        finally:
            for each, handler in before.items():
                signal.signal(each, handler)


def start(settings: Settings, env: Mapping[str, str]) -> Run:
    """Begin a run, with every credential that it might use already hidden."""
    masker = Masker([settings.github_token, env.get("GITHUB_TOKEN", "")], settings.mask)
    for provider in PROVIDERS.values():
        masker.add(*(env.get(name, "") for name in secret_variables(provider)))
    return Run(settings, env, masker, Keyring(masker.add))


def progress(steps: Iterable[T], label: str, total: int) -> Iterator[T]:
    """Pass the steps on, showing a bar on a terminal and elsewhere a line for each tenth."""
    if total < _LONG_WORK:
        yield from steps
    elif sys.stderr.isatty():
        from tqdm import tqdm

        yield from tqdm(steps, desc=label, total=total, leave=False, unit="env")
    else:
        for done, step in enumerate(steps, 1):
            if done * 10 // total > (done - 1) * 10 // total:
                print(f"{label}: {done} of {total}", file=sys.stderr, flush=True)
            yield step
