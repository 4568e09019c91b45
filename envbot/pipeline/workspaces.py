"""This module works out what a change does when it gives an entry another workspace.

No environment can move between workspaces. The entry is therefore new in the one, and its
environment stays behind in the other. Workspaces are compared as they are written, so that a review
without the workflow's variables comes to the same result as the merge.
"""

from collections import defaultdict
from collections.abc import Iterator

from envbot.core.model import Entry
from envbot.core.pairing import Pairing
from envbot.core.plan import Risk
from envbot.declaration.load import Declarations
from envbot.providers.account import named_workspace


def split_by_workspace(pairing: Pairing, head: Declarations, base: Declarations) -> Pairing:
    """Return the pairing without the base's entries that stay behind in another workspace."""
    declared = []
    for entry, old in pairing.declared:
        is_new_here = old is not None and _stays_behind(old, entry.file, head, base)
        declared.append((entry, None if is_new_here else old))
    deleted = [old for old in pairing.deleted if not _stays_behind(old, old.file, head, base)]
    return Pairing(tuple(declared), tuple(deleted))


def workspace_risks(pairing: Pairing, head: Declarations, base: Declarations) -> Iterator[Risk]:
    """Yield a risk for each file that changes its workspace, or takes entries from another."""
    successors = [(old, entry.file) for entry, old in pairing.declared if old]
    successors += [(old, old.file) for old in pairing.deleted]
    # The names that stay behind are listed by the old file, the new file and the provider.
    left: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for file, document in base.documents.items():
        for provider in document.providers:
            if _workspace(head, file, provider) not in (None, _workspace(base, file, provider)):
                left[file, file, provider] = []
    for old, file in successors:
        if old.managed and _stays_behind(old, file, head, base):
            left[old.file, file, old.provider].append(old.name)

    for (old_file, file, provider), names in sorted(left.items()):
        details = {
            "file": file,
            "provider": provider,
            "workspace": _workspace(head, file, provider),
            "old_workspace": _workspace(base, old_file, provider),
            "names": names,
        }
        yield Risk("workspace-changed" if file == old_file else "workspace-left", details=details)


def _stays_behind(old: Entry, file: str, head: Declarations, base: Declarations) -> bool:
    """Say whether `file` now names another workspace than the one that the base's entry had."""
    workspace = _workspace(head, file, old.provider)
    return workspace is not None and workspace != _workspace(base, old.file, old.provider)


def _workspace(declarations: Declarations, file: str, provider: str) -> str | None:
    """Return the workspace of a file's block, or None if there is no such file or block."""
    document = declarations.documents.get(file)
    if document is None or provider not in document.providers:
        return None
    return named_workspace(provider, document.providers[provider])
