"""Findings in setup scripts, each on its line of the YAML file."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

from envbot.core.model import Entry
from envbot.core.problems import Problem
from envbot.core.secrets import find_secrets
from envbot.core.stamp import digest
from envbot.declaration.checks.habits import find_closed_hosts, find_habits
from envbot.declaration.checks.shell import ShellMessage, shellcheck_remarks, syntax_remarks
from envbot.declaration.document import Document

_MOST_A_SCRIPT = 50


@dataclass(frozen=True)
class _Use:
    """One entry's use of a script."""

    document: Document
    entry: Entry

    @property
    def limit(self) -> int:
        return self.document.traits[self.entry.provider].script_bytes

    def locate(self, offset: int, problem: Problem) -> Problem:
        text = self.entry.spec.setup_script or ""
        keys = (*self.document.entry_keys_path(self.entry.key), "config", "setup_script")
        line = self.document.text.line_within(keys, offset)
        # Hashed, because the line may hold a secret.
        source = text[text.rfind("\n", 0, offset) + 1 :].partition("\n")[0]
        subject = (self.document.file, keys, digest([source, problem.subject, problem.message], 16))
        return replace(problem, file=self.document.file, line=line, subject=subject)


def check_syntax_and_secrets(documents: Iterable[Document]) -> list[Problem]:
    """What fails the check; also bash's one warning, and a notice if bash could not be asked."""
    uses = _uses(documents)
    found = [(script, *each) for script in uses for each in _first(_certain(script))]
    parsable = [script for script in uses if "\0" not in script]
    remarks = syntax_remarks(parsable) if parsable else []
    for remark in remarks or ():
        script = parsable[remark.script]
        found.append((script, _offset(script, remark), _from_bash(remark)))
    problems = [use.locate(offset, p) for script, offset, p in found for use in uses[script]]
    if remarks is None:
        message = "The syntax of setup scripts was not checked: no bash 4 or newer answered."
        problems.append(Problem("script-check-skipped", message, "Install bash.", "notice"))
    return _in_order(problems)


def lint(
    documents: Iterable[Document], known: Collection[str] = (), *, shellcheck: bool = True
) -> list[Problem]:
    """The warnings. ShellCheck is slow, so it skips the scripts whose text is in `known`."""
    uses = _uses(documents)
    habits = cache(lambda script, limit: _first(find_habits(script, limit)))
    problems = [
        use.locate(*each)
        for script, users in uses.items()
        for use in users
        for each in habits(script, use.limit) + _first(find_closed_hosts(script, use.entry.spec))
    ]
    skipped = set(known)
    fresh = [script for script in uses if shellcheck and script not in skipped]
    # ShellCheck's messages quote the script, so it never sees a secret.
    remarks = shellcheck_remarks([_blanked(script) for script in fresh])
    for remark in remarks or ():
        script = fresh[remark.script]
        remedy = f"Fix it, or put `# shellcheck disable={remark.text[:6]}` on the line above."
        problem = Problem("shellcheck", f"ShellCheck {remark.text}", remedy, "warning")
        problems += [use.locate(_offset(script, remark), problem) for use in uses[script]]
    if remarks is None:
        message = "ShellCheck is installed, but gave no answer."
        remedy = "Use version 0.7 or newer."
        problems.append(Problem("script-check-skipped", message, remedy, "notice"))
    return _in_order(problems)


def _uses(documents: Iterable[Document]) -> dict[str, list[_Use]]:
    """By script. One that its provider cannot take at all has had its error already."""
    uses: dict[str, list[_Use]] = {}
    for document in documents:
        for entry in document.entries:
            use, script = _Use(document, entry), entry.spec.setup_script
            if script and entry.managed and len(script.encode()) <= use.limit:
                uses.setdefault(script, []).append(use)
    return uses


def _certain(script: str) -> Iterator[tuple[int, Problem]]:
    if (offset := script.find("\0")) >= 0:
        message = "The script holds a NUL character, which bash cannot take."
        yield offset, Problem("script-syntax", message, "Remove it.")
    for secret in find_secrets(script):
        if secret.certain:
            message = f"The script holds a secret ({secret.kind})."
            remedy = "Revoke it, and keep the new one in the provider's vault."
            yield secret.start, Problem("script-secret", message, remedy)


def _from_bash(remark: ShellMessage) -> Problem:
    if remark.fatal:
        remedy = "Fix it: a script that fails stops every agent in this environment from starting."
        return Problem("script-syntax", f"bash cannot parse the script: {remark.text}.", remedy)
    message = "This here-document is never closed, so it swallows the rest of the script."
    remedy = "Put its end marker alone on a line, at the script's left edge."
    return Problem("script-open-heredoc", message, remedy, "warning")


def _blanked(script: str) -> str:
    characters = list(script)
    for secret in find_secrets(script):
        for index in range(secret.start, secret.end):
            characters[index] = "x" if script[index].isalnum() else script[index]
    return "".join(characters)


def _offset(script: str, remark: ShellMessage) -> int:
    """Where the remark's line starts. An unexpected end is blamed on the last line."""
    lines = script.rstrip("\n").split("\n")
    return sum(len(line) + 1 for line in lines[: max(min(remark.line, len(lines)) - 1, 0)])


def _first(found: Iterator[tuple[int, Problem]]) -> list[tuple[int, Problem]]:
    return list(islice(found, _MOST_A_SCRIPT))


def _in_order(problems: list[Problem]) -> list[Problem]:
    """A script that several entries share through an anchor is reported once."""
    return sorted(dict.fromkeys(problems), key=lambda p: (p.file or "", p.line or 0))
