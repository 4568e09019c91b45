"""What every job of one run shares."""

import signal
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import TextIO, TypeVar

from envbot.core.secrets import Masker
from envbot.declaration.document import LoadOptions
from envbot.pipeline.settings import Settings
from envbot.providers import PROVIDERS, SINGLE_FILE_PROVIDER, TRAITS

T = TypeVar("T")

_LONG_WORK = 20  # steps; anything shorter is over before progress could be read


@dataclass(frozen=True)
class Run:
    settings: Settings
    env: Mapping[str, str] = field(repr=False)
    masker: Masker
    repository_name: str = ""
    repository_id: str | None = None
    stop: threading.Event = field(default_factory=threading.Event)
    resources: ExitStack = field(default_factory=ExitStack)  # closed when the run ends

    @property
    def context(self) -> LoadOptions:
        return LoadOptions(
            traits=TRAITS,
            repository=self.repository_name,
            project=self.settings.project or None,
            provider=self.settings.provider or None,
            single_provider=SINGLE_FILE_PROVIDER,
        )

    def colour(self, stream: TextIO) -> bool:
        return stream.isatty() and not self.env.get("NO_COLOR") and self.env.get("TERM") != "dumb"

    @contextmanager
    def stopping_cleanly(self) -> Iterator[None]:
        """SIGINT and SIGTERM set `stop`, so that writes under way finish and are reported."""
        signals = (signal.SIGINT, signal.SIGTERM)
        before = {each: signal.signal(each, lambda *_: self.stop.set()) for each in signals}
        try:
            yield
        finally:
            for each, handler in before.items():
                signal.signal(each, handler)


def start(settings: Settings, env: Mapping[str, str]) -> Run:
    names = [name for each in PROVIDERS.values() for name in each.credential_variables]
    secrets = [env.get(name, "").strip() for name in (*names, "GITHUB_TOKEN")]
    return Run(settings, env, Masker([*secrets, settings.github_token], settings.mask))


def progress(steps: Iterable[T], label: str, total: int) -> Iterator[T]:
    """A bar on a terminal; elsewhere a plain line for each tenth."""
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
