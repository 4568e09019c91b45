"""This module finds what is wrong with scripts, and puts it on its line of the YAML file."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import islice

from envbot.core.model import Entry, Spec
from envbot.core.problems import Problem
from envbot.core.quoting import quoted
from envbot.core.secrets import NOT_A_SECRET, Secret, find_certain_secrets, find_secrets
from envbot.core.stamp import digest
from envbot.declaration.checks.shell import ShellMessage, ask_bash, ask_shellcheck
from envbot.declaration.document import Document

_Found = tuple[int, Problem]  # a problem, after its offset in the script

_WAY_OUT = f"If it is no secret, end the line with `{NOT_A_SECRET}`."
_MOST_FOUND = 50  # by one check in one script
_NEAR_LIMIT = 0.9
_COMMENT_LINE = re.compile(r"(?m)^[ \t]*#.*")
_SHELL = r"(?:[\w/]{0,20}/)?(?:ba|z|da|k)?sh\b(?![.-])"
_PIPED_DOWNLOAD = re.compile(
    rf"\b(?:curl|wget)\b(?:\\\n|&(?!&)|[^\n;&]){{0,500}}?(?<!\|)\|[\s\\]*+"
    rf"(?:(?:sudo|env|-\w++|\w++=\S*+)[ \t]++){{0,6}}{_SHELL}"
    rf"""|(?<![\w.])(?:{_SHELL}|source|eval)[ \t]++(?:-\w++[ \t]++)?"""
    r"""["']?[<$]\([ \t]*(?:curl|wget)\b"""
)
_URL = re.compile(
    r"""\b(?:https?|ftp|git|ssh)://(?:[^\s/@"']{0,200}@)?([\w.-]++)(?![$@{]|:[^\s/]{0,200}@)(:\d+)?"""
)
_LOOPBACK = re.compile(r"(?:.*\.)?localhost|127\.[\d.]+|0\.0\.0\.0")
_ONLY_A_PATH = re.compile(r"(?:@|file:)?(?:\.\.?/[\w./-]+|[\w./-]+\.(?:sh|bash))")


@dataclass(frozen=True)
class _Use:
    """A use is one entry's use of a script, which several entries may share."""

    document: Document
    entry: Entry
    path: str  # of the field that holds the script

    @property
    def limit(self) -> int:
        """Return how many bytes of script the entry's provider takes."""
        return self.document.traits[self.entry.provider].script_bytes

    def locate(self, offset: int, problem: Problem) -> Problem:
        """Give a problem its file and line, and a subject that lasts until that line changes."""
        script = self.entry.spec.scripts[self.path]
        keys = (*self.document.entry_keys_path(self.entry.key), *self.path.split("."))
        line_start = script.rfind("\n", 0, offset) + 1
        line_text = script[line_start:].partition("\n")[0]
        # The line is hashed, because it may hold a secret.
        hashed = digest([line_text, problem.subject, problem.message], 16)
        return replace(
            problem,
            file=self.document.file,
            line=self.document.text.line_within(keys, offset),
            subject=(self.document.file, keys, hashed),
        )


_Uses = dict[str, list[_Use]]  # by the script's text


def check_syntax_and_secrets(documents: Iterable[Document]) -> list[Problem]:
    """Return the errors in scripts, with bash's one warning and a notice if it gave no answer."""
    uses = _uses_by_script(documents)
    problems = []
    for script in uses:
        problems += _locate(uses[script], _first_few(_find_errors(script)))
    parsable = [script for script in uses if "\0" not in script]
    messages = ask_bash(parsable)
    if messages is None:
        text = "The syntax of setup scripts was not checked: no bash 4 or newer answered."
        problems.append(Problem("script-check-skipped", text, "Install bash.", "notice"))
    for message in messages or ():
        script = parsable[message.script]
        problems += _locate(uses[script], [(_offset(script, message), _from_bash(message))])
    return _in_order(problems)


def lint(
    documents: Iterable[Document], known: Collection[str] = (), *, shellcheck: bool = True
) -> list[Problem]:
    """Return the warnings about scripts. ShellCheck is slow, so it skips the `known` texts."""
    uses = _uses_by_script(documents)
    problems = []
    for script, uses_of_script in uses.items():
        mistakes = _first_few(_find_likely_mistakes(script))
        for use in uses_of_script:
            near_limit = _find_near_limit(script, use.limit)
            closed_hosts = _first_few(_find_closed_hosts(script, use.entry.spec))
            problems += _locate([use], [*mistakes, *near_limit, *closed_hosts])
    if shellcheck:
        skipped = set(known)
        problems += _shellcheck([script for script in uses if script not in skipped], uses)
    return _in_order(problems)


def _uses_by_script(documents: Iterable[Document]) -> _Uses:
    """Gather the scripts to check. One that its provider cannot take has had its error already."""
    uses: _Uses = {}
    for document in documents:
        for entry in document.entries:
            for path, script in entry.spec.scripts.items():
                use = _Use(document, entry, path)
                if entry.managed and len(script.encode()) <= use.limit:
                    uses.setdefault(script, []).append(use)
    return uses


def _find_errors(script: str) -> Iterator[_Found]:
    """Yield the errors that need no bash."""
    if "\0" in script:
        message = "The script holds a NUL character, which bash cannot take."
        yield script.index("\0"), Problem("script-syntax", message, "Remove it.")
    for secret in find_certain_secrets(script):
        message = f"The script holds a secret ({secret.kind})."
        remedy = f"Revoke it, and keep the new one in the provider's vault. {_WAY_OUT}"
        yield secret.start, Problem("script-secret", message, remedy)


def _find_likely_mistakes(script: str) -> Iterator[_Found]:
    """Yield the warnings that depend on nothing but the script's text."""
    if "\r" in script:
        message = "The script has CR line ends, and bash takes each CR for part of a word."
        yield script.index("\r"), Problem("script-cr", message, "Remove each `\\r`.", "warning")
    for secret in find_secrets(script):
        if not secret.certain:
            message = f"The script may hold a secret ({secret.kind})."
            remedy = "If it is one, revoke it, and keep the new one in the provider's vault. "
            remedy += _WAY_OUT
            yield secret.start, Problem("script-possible-secret", message, remedy, "warning")
    if "curl" in script or "wget" in script:
        message = "A download goes straight into a shell, so the code that runs is never reviewed."
        remedy = "Download a fixed version to a file, check its hash, then run it."
        for match in _PIPED_DOWNLOAD.finditer(_blank_comments(script)):
            yield match.start(), Problem("script-pipe-to-shell", message, remedy, "warning")
    if _ONLY_A_PATH.fullmatch(script.strip()):
        message = "The script is only a file's path, and envbot does not send that file."
        remedy = "Write the script itself here, indented below a `|`."
        yield 0, Problem("script-is-path", message, remedy, "warning")


def _find_near_limit(script: str, limit: int) -> Iterator[_Found]:
    size = len(script.encode())
    if size > _NEAR_LIMIT * limit:
        message = f"The script has {size:,} of the {limit:,} bytes allowed."
        remedy = "Move installs to `packages`, and bulky data out of the script."
        yield 0, Problem("script-near-limit", message, remedy, "warning", subject=script)


def _find_closed_hosts(script: str, spec: Spec) -> Iterator[_Found]:
    """Yield the first URL to each host that the environment's own network does not allow."""
    if spec.network != "limited" or "://" not in script:
        return
    secrets = find_secrets(script)
    seen = set()
    for url in _URL.finditer(_blank_comments(script)):
        host = url[1].lower().rstrip(".")
        if host in seen or not host or _LOOPBACK.fullmatch(host):
            continue
        seen.add(host)
        if _allows(spec, host) or _overlaps(secrets, *url.span(1)):
            continue
        message = f"The script has a URL on {quoted(host)}, which is not in `allowed_hosts`."
        remedy = "Add the host, or do without it."
        if spec.allow_package_managers:
            remedy += " A registry that `allow_package_managers` opens needs neither."
        yield url.start(), Problem("script-host-not-allowed", message, remedy, "warning")


def _allows(spec: Spec, host: str) -> bool:
    """Return whether `allowed_hosts` has the host, on any port."""
    for allowed in spec.allowed_hosts:
        pattern, _, _port = allowed.lower().partition(":")
        if fnmatchcase(host, pattern):
            return True
    return False


def _overlaps(secrets: list[Secret], start: int, end: int) -> bool:
    return any(secret.start < end and start < secret.end for secret in secrets)


def _blank_comments(script: str) -> str:
    """Return the script with spaces in place of its comment lines, so that offsets still hold."""
    return _COMMENT_LINE.sub(lambda line: " " * len(line[0]), script)


def _from_bash(message: ShellMessage) -> Problem:
    if message.fatal:
        remedy = "Fix it: a script that fails can stop every agent here from starting."
        return Problem("script-syntax", f"bash cannot parse the script: {message.text}.", remedy)
    text = "This here-document is never closed, so it swallows the rest of the script."
    remedy = "Put its end marker alone on a line, at the script's left edge."
    return Problem("script-open-heredoc", text, remedy, "warning")


def _shellcheck(scripts: list[str], uses: _Uses) -> Iterator[Problem]:
    """Yield ShellCheck's warnings, and a notice for what it did not check."""
    # ShellCheck's messages quote the script, so it never sees a secret.
    result = ask_shellcheck([_blank_secrets(script) for script in scripts])
    if result.messages is None:
        text = "ShellCheck is installed, but gave no answer."
        yield Problem("script-check-skipped", text, "Use version 0.7 or newer.", "notice")
        return
    for message in result.messages:
        script = scripts[message.script]
        code = message.text.partition(":")[0]
        remedy = f"Fix it, or put `# shellcheck disable={code}` on the line above."
        problem = Problem("shellcheck", f"ShellCheck {message.text}", remedy, "warning")
        yield from _locate(uses[script], [(_offset(script, message), problem)])
    for index in result.too_large:
        text = "ShellCheck 0.9 was not run on this large script: it could need gigabytes of memory."
        notice = Problem("script-check-skipped", text, "Use version 0.10 or newer.", "notice")
        yield from _locate(uses[scripts[index]], [(0, notice)])


def _blank_secrets(script: str) -> str:
    """Return the script with `x` for each letter and digit of a secret, so that it parses alike."""
    characters = list(script)
    for secret in find_secrets(script):
        for index in range(secret.start, secret.end):
            if script[index].isalnum():
                characters[index] = "x"
    return "".join(characters)


def _offset(script: str, message: ShellMessage) -> int:
    """Return where a message's line starts. An unexpected end is blamed on the last line."""
    lines = script.rstrip("\n").split("\n")
    number = max(1, min(message.line, len(lines)))
    return sum(len(line) + 1 for line in lines[: number - 1])


def _first_few(found: Iterator[_Found]) -> list[_Found]:
    return list(islice(found, _MOST_FOUND))


def _locate(uses: list[_Use], found: list[_Found]) -> list[Problem]:
    """Return each problem in a script once for each use of that script."""
    problems = []
    for offset, problem in found:
        for use in uses:
            problems.append(use.locate(offset, problem))
    return problems


def _in_order(problems: list[Problem]) -> list[Problem]:
    """Sort problems by place, and drop the repeats from a script that an anchor shares."""
    distinct = dict.fromkeys(problems)
    return sorted(distinct, key=lambda problem: (problem.file or "", problem.line or 0))
