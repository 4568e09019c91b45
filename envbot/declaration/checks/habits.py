"""What is probably a mistake in a setup script. Each warning comes with its offset in the text."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from envbot.core.model import Spec
from envbot.core.problems import Problem
from envbot.core.quoting import quoted
from envbot.core.secrets import find_secrets

_NEAR_LIMIT = 0.9
_SHELL = r"(?:[\w/]{0,20}/)?(?:ba|z|da|k)?sh\b(?![.-])"
_PIPED = re.compile(
    rf"\b(?:curl|wget)\b(?:\\\n|&(?!&)|[^\n;&]){{0,500}}?(?<!\|)\|[\s\\]*+"
    rf"(?:(?:sudo|env|-\w++|\w++=\S*+)[ \t]++){{0,6}}{_SHELL}"
    rf"""|(?<![\w.])(?:{_SHELL}|source|eval)[ \t]++(?:-\w++[ \t]++)?"""
    r"""["']?[<$]\([ \t]*(?:curl|wget)\b"""
)
_URL = re.compile(
    r"""\b(?:https?|ftp|git|ssh)://(?:[^\s/@"']{0,200}@)?([\w.-]++)(?![$@{]|:[^\s/]{0,200}@)(:\d+)?"""
)
_LOOPBACK = re.compile(r"(?:.*\.)?localhost|127\.[\d.]+|0\.0\.0\.0")
_PATH = re.compile(r"(?:@|file:)?(?:\.\.?/[\w./-]+|[\w./-]+\.(?:sh|bash))")


def find_habits(script: str, limit: int) -> Iterator[tuple[int, Problem]]:
    if (offset := script.find("\r")) >= 0:
        message = "The script has CR line ends, and bash takes each CR for part of a word."
        yield offset, Problem("script-cr", message, "Remove each `\\r`.", "warning")
    for secret in find_secrets(script):
        if not secret.certain:
            message = f"The script may hold a secret ({secret.kind})."
            remedy = "If it is one, revoke it, and keep the new one in the provider's vault."
            yield secret.start, Problem("script-possible-secret", message, remedy, "warning")
    for match in _outside_comments(_PIPED, script) if "curl" in script or "wget" in script else ():
        message = "A download goes straight into a shell, so the code that runs is never reviewed."
        remedy = "Download a fixed version to a file, check its hash, then run it."
        yield match.start(), Problem("script-pipe-to-shell", message, remedy, "warning")
    if (size := len(script.encode())) > _NEAR_LIMIT * limit:
        message = f"The script has {size:,} of the {limit:,} bytes allowed."
        remedy = "Move installs to `packages`, and bulky data out of the script."
        yield 0, Problem("script-near-limit", message, remedy, "warning", subject=script)
    if _PATH.fullmatch(script.strip()):
        message = "The script is only a file's path, and envbot does not send that file."
        remedy = "Write the script itself here, after `setup_script: |`."
        yield 0, Problem("script-is-path", message, remedy, "warning")


def find_closed_hosts(script: str, spec: Spec) -> Iterator[tuple[int, Problem]]:
    """The first URL to each host that the environment's own network does not allow."""
    if spec.network != "limited" or "://" not in script:
        return
    secrets = find_secrets(script)
    seen = set()
    for match in _outside_comments(_URL, script):
        host = match[1].lower().rstrip(".")
        if host in seen or not host or _LOOPBACK.fullmatch(host):
            continue
        seen.add(host)
        if any(s.start < match.end(1) and match.start(1) < s.end for s in secrets):
            continue
        if not any(fnmatchcase(host, a.lower().partition(":")[0]) for a in spec.allowed_hosts):
            message = f"The script has a URL on {quoted(host)}, which is not in `allowed_hosts`."
            remedy = "Add the host, or do without it."
            if spec.allow_package_managers:
                remedy += " A registry that `allow_package_managers` opens needs neither."
            yield match.start(), Problem("script-host-not-allowed", message, remedy, "warning")


def _outside_comments(pattern: re.Pattern[str], script: str) -> Iterator[re.Match[str]]:
    return pattern.finditer(re.sub(r"(?m)^[ \t]*#.*", lambda line: " " * len(line[0]), script))
