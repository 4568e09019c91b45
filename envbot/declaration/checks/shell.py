"""Asking bash and ShellCheck about scripts, without ever running one."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

_TIMEOUT = 120
_BATCH = 125  # scripts
_PARSE = ("--noprofile", "--norc", "--restricted", "-O", "extglob")
# An empty PATH would mean the current folder; nothing can lie below the null device.
_ENVIRONMENT = {"PATH": os.devnull, "LC_ALL": "C"}

# Starting bash costs four times what a fork does, so one bash forks for each script. `set -n` has
# run before the script's first line is parsed, and no command, not even `set +n`, runs after it.
# Were that to fail, the shell is restricted, and has no PATH and no builtins but the four it needs.
DRIVER = r"""
((BASH_VERSINFO[0] >= 4)) || exit 1
ulimit -c 0
enable -n $(compgen -b -X '@(read|eval|set|printf)')
while IFS= read -r -d '' script; do
    (eval $'set -n\n'"$script") 2>&1 || printf failed
    printf '\0'
done
"""

# Left out: CR, which has its own warning, and the sandbox's own files and variables.
_EXCLUDED = "SC1017,SC1090,SC1091,SC2154"
_GAVE_UP = 1072  # whether a script parses is for bash to say


class ShellMessage(NamedTuple):
    script: int  # its index
    line: int
    text: str
    fatal: bool = False


def syntax_remarks(scripts: Sequence[str]) -> list[ShellMessage] | None:
    """What bash says when it parses scripts that hold no NUL. None if no bash 4 could be asked."""
    return _in_batches(_ask_bash, scripts)


def shellcheck_remarks(scripts: Sequence[str]) -> list[ShellMessage] | None:
    """Empty where ShellCheck is not installed; None if it is, but gave no answer."""
    return _in_batches(_ask_shellcheck, scripts)


def _in_batches(
    ask: Callable[[Sequence[str]], list[ShellMessage] | None], scripts: Sequence[str]
) -> list[ShellMessage] | None:
    """On every core. It also keeps each process's time and memory small."""
    starts = range(0, len(scripts), _BATCH)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        answers = list(pool.map(lambda start: ask(scripts[start : start + _BATCH]), starts))
    remarks = []
    for start, answer in zip(starts, answers, strict=True):
        if answer is None:
            return None
        remarks += [remark._replace(script=start + remark.script) for remark in answer]
    return remarks


def _ask_bash(scripts: Sequence[str]) -> list[ShellMessage] | None:
    if not (bash := shutil.which("bash")):
        return None
    try:
        # From a file `read` takes blocks; from a pipe it would take one byte at a time.
        with tempfile.TemporaryFile() as source:
            source.writelines(script.encode() + b"\0" for script in scripts)
            source.seek(0)
            done = subprocess.run(
                [bash, *_PARSE, "-c", DRIVER],
                stdin=source,
                capture_output=True,
                env=_ENVIRONMENT,
                timeout=_TIMEOUT,
            )
        answers = done.stdout.split(b"\0")[:-1]
        if len(answers) != len(scripts):
            return None
        suspects = [index for index, answer in enumerate(answers) if answer]
        return [remark for i in suspects for remark in _parse_alone(bash, i, scripts[i])]
    except (OSError, subprocess.TimeoutExpired):
        return None


def _parse_alone(bash: str, index: int, script: str) -> Iterator[ShellMessage]:
    """Line numbers inside `eval` differ between versions of bash; these do not."""
    done = subprocess.run(
        [bash, *_PARSE, "-n"],
        input=script.encode(),
        capture_output=True,
        env=_ENVIRONMENT,
        timeout=_TIMEOUT,
    )
    said = re.findall(r"(?m)^.*?: line (\d+): ([^`\n].*)", done.stderr.decode(errors="replace"))
    errors = [(int(line), text) for line, text in said if not text.startswith("warning:")]
    if errors or done.returncode:
        line, text = errors[0] if errors else (1, "it could not be parsed")
        yield ShellMessage(index, line, _without_words(text), fatal=True)
    for _, text in said:
        if opened := re.match(r"warning: here-document at line (\d+)", text):
            yield ShellMessage(index, int(opened[1]), "a here-document is never closed")


def _without_words(text: str) -> str:
    """bash quotes the token that it stumbled on, and a word could be a secret."""
    before, quote, token = text.partition("`")
    token = token.rpartition("'")[0]
    if quote and re.fullmatch(r"[!-/:-@\[-^{-~]{1,3}|then|elif|else|fi|do|done|esac|in", token):
        return f"{before}`{token}`"
    return re.sub(r" near\b.*|(?<=token) .*|(?<=EOF) while.*", "", before).strip()


def _ask_shellcheck(scripts: Sequence[str]) -> list[ShellMessage] | None:
    if not (program := shutil.which("shellcheck")):
        return []
    options = ["--norc", "--shell=bash", "--severity=warning", "--format=json1", "-e", _EXCLUDED]
    try:
        with tempfile.TemporaryDirectory() as folder:
            for index, script in enumerate(scripts):
                Path(folder, str(index)).write_bytes(script.encode())
            done = subprocess.run(
                [Path(program).absolute(), *options, *map(str, range(len(scripts)))],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env={"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C.UTF-8"},
                timeout=_TIMEOUT,
            )
        comments = json.loads(done.stdout)["comments"]
        unparsed = {each["file"] for each in comments if each["code"] == _GAVE_UP}
        return [
            ShellMessage(int(each["file"]), each["line"], f"SC{each['code']}: {each['message']}")
            for each in comments
            if each["file"] not in unparsed
        ]
    except (OSError, subprocess.TimeoutExpired, ValueError, LookupError):
        return None
