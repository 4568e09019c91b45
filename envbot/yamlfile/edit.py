"""Changes a YAML file's data and leaves every other byte as it is."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from envbot.core.problems import EnvbotError
from envbot.yamlfile.edit_patch import SharedValueError, patch
from envbot.yamlfile.nodes import Splice, YamlText
from envbot.yamlfile.read import events, read

_BOM = "\ufeff"


class EditableFile:
    """A file that the reader accepts, with a mapping at its top."""

    def __init__(
        self, raw: bytes, stem: Callable[[str], str], literal_keys: Collection[str]
    ) -> None:
        self.data: dict[str, Any] = read(raw)
        self._encoding = next(events(raw)).encoding
        text = raw.decode(self._encoding)
        self._bom = _BOM if text.startswith(_BOM) else ""
        text = text.removeprefix(_BOM)
        newline = "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"
        self._padding = "" if text.endswith("\n") else newline
        self._page = YamlText(text + self._padding, newline, stem, literal_keys)

    def shares(self, old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
        """Whether an edit touches a shared value. Both sides may leave out the same keys."""
        try:
            list(patch(self._page, self._page.root, old, new))
        except SharedValueError:
            return True
        return False

    def rewritten(self, data: Mapping[str, Any]) -> bytes | None:
        """The file holding `data`; None unless reading it again gives exactly that."""
        expected = _as_read(data)
        try:
            return next((raw for raw in self._drafts(data) if _reads_as(raw, expected)), None)
        except SharedValueError:
            return None

    def _drafts(self, data: Mapping[str, Any]) -> Iterator[bytes]:
        page = self._page
        text = _spliced(page.text, patch(page, page.root, self.data, data))
        yield self._encoded(text.removesuffix(self._padding))
        if self._padding:
            # A block scalar at the very end needs the line end, or gains one with it.
            padded = read(self._encoded(page.text))
            yield self._encoded(_spliced(page.text, patch(page, page.root, padded, data)))

    def _encoded(self, text: str) -> bytes:
        return (self._bom + text).encode(self._encoding)


def _spliced(text: str, splices: Iterable[Splice]) -> str:
    parts, done = [], 0
    # The sort is stable, so at one place what ends an inner value precedes what follows it.
    for start, end, replacement in sorted(splices, key=lambda splice: splice.start):
        parts += [text[done:start], replacement]
        done = max(done, end)
    return "".join([*parts, text[done:]])


def _reads_as(raw: bytes, expected: Any) -> bool:
    try:
        return bool(read(raw) == expected)
    except EnvbotError:
        return False


def _as_read(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _as_read(item) for key, item in value.items()}
    return str(value).lower() if isinstance(value, bool) else value
