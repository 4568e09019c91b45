"""This module finds the packages that an agent's shell call installs into its environment.

A call is private and untrusted. Nothing of it leaves here but validated names and versions, and
words from the tables below.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from envbot.shell.commands import read_script
from envbot.shell.downloads import find_piped_downloads
from envbot.shell.installers import InstallerCall, behind_python, find_installer_call
from envbot.shell.model import Command
from envbot.shell.options import names, sort_arguments
from envbot.shell.specs import read_spec

PIPED_DOWNLOAD = "piped-download"

# The installers that no list in `packages` stands for, each with the words that make it install.
_OTHER_INSTALLERS = {
    "apk": ["add"],
    "asdf": ["install"],
    "brew": ["install"],
    "bun": ["add -g", "install -g"],
    "composer": ["global require"],
    "conda": ["install"],
    "dnf": ["install"],
    "dotnet": ["tool install"],
    "dpkg": ["-i", "--install"],
    "mamba": ["install"],
    "micromamba": ["install"],
    "mise": ["install", "use"],
    "nvm": ["install"],
    "pacman": ["-S"],
    "pipx": ["install"],
    "playwright": ["install", "install-deps"],
    "pyenv": ["install"],
    "rustup": ["install", "toolchain install", "component add", "target add"],
    "sdk": ["install"],
    "snap": ["install"],
    "uv": ["tool install", "python install"],
    "yum": ["install"],
    "zypper": ["install", "in"],
}
UNDRAFTABLE_KINDS = (PIPED_DOWNLOAD, *_OTHER_INSTALLERS)

_SYSTEM_FOLDER = re.compile(r"|/bin|/usr(?:/local)?/bin|[^/]+/\.local/bin|/opt/conda/bin")
_VIRTUALENV_ON_PATH = re.compile(r"[^:]*env[\w.-]*/bin(?::|$)")
_ENVIRONMENT_MANAGERS = names("conda mamba micromamba pyenv")
_INTO_A_FOLDER = {
    "pip": names("PIP_TARGET PIP_PREFIX PIP_ROOT PIP_DRY_RUN"),
    "npm": names("NPM_CONFIG_PREFIX npm_config_prefix"),
}


@dataclass(frozen=True)
class Install:
    """An install is one package that a call adds to the environment."""

    manager: str  # a key of `packages`
    name: str  # for pip, in its normal form: lower case, with `-` for `_` and `.`
    version: str | None = None  # only that of an exact pin, without `==` or `@`
    # The call can succeed although this install fails, as after `|| true`, `| tail` or `; next`.
    failure_hidden: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Undraftable:
    """This is a way of installing that no list in `packages` can say."""

    kind: str  # one of UNDRAFTABLE_KINDS
    failure_hidden: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Findings:
    """This record holds all that may be known of one shell call."""

    installs: list[Install]
    undraftable: list[Undraftable]
    in_virtualenv: bool  # after the call; an agent's shell keeps that for its next one


def find_installs(command: str) -> list[Install]:
    """Return what a call installs into the environment, in a shell with no virtual environment."""
    return read_call(command).installs


def read_call(command: str, *, in_virtualenv: bool = False) -> Findings:
    """Return what a call installs, given whether earlier ones activated a virtual environment."""
    script = read_script(command)
    commands = script.commands[: script.certain]
    installs: list[Install] = []
    undraftable = []
    shells = _Shells(in_virtualenv)
    for each in commands:
        shells.follow(each)
        call = find_installer_call(each)
        if call and _is_for_environment(call, shells.variables_of(each)):
            installs += _packages(call)
        elif kind := _other_installer(each):
            undraftable.append(Undraftable(kind, each.failure_hidden))
        if any(find_piped_downloads([each])):
            undraftable.append(Undraftable(PIPED_DOWNLOAD, each.failure_hidden))
    # A package that is tried twice, as in `a || sudo a`, is judged by its last try.
    installs = list({install: install for install in installs}.values())
    undraftable = list({each: each for each in undraftable}.values())
    return Findings(installs, undraftable, shells.in_virtualenv)


class _Shells:
    """This class follows the variables that steer an installer, in a shell and its subshells."""

    _FOLLOWED = names("VIRTUAL_ENV UV_SYSTEM_PYTHON").union(*_INTO_A_FOLDER.values())

    def __init__(self, in_virtualenv: bool) -> None:
        self._set: dict[tuple[int, ...], dict[str, str]] = {}
        self._set[()] = {"VIRTUAL_ENV": "active" if in_virtualenv else ""}

    @property
    def in_virtualenv(self) -> bool:
        """Return whether the outermost shell has a virtual environment active."""
        return bool(self._set[()]["VIRTUAL_ENV"])

    def follow(self, command: Command) -> None:
        """Take what a command changes in its own shell."""
        changed = {} if command.program else self._steering(command.variables)
        first = command.arguments[0] if command.arguments else ""
        verb = first if command.name in _ENVIRONMENT_MANAGERS else command.name
        is_sourced = command.name in ("source", ".") and first.rpartition("/")[2] == "activate"
        if is_sourced or verb in ("activate", "workon"):
            changed["VIRTUAL_ENV"] = "active"
        elif verb == "deactivate":
            changed["VIRTUAL_ENV"] = ""
        if changed:
            self._set.setdefault(command.shell, {}).update(changed)

    def variables_of(self, command: Command) -> dict[str, str]:
        """Return the steering variables that a command sees."""
        variables = {}
        for depth in range(len(command.shell) + 1):
            variables.update(self._set.get(command.shell[:depth], {}))
        return variables | self._steering(command.variables)

    def _steering(self, variables: Mapping[str, str]) -> dict[str, str]:
        found = {name: value for name, value in variables.items() if name in self._FOLLOWED}
        if _VIRTUALENV_ON_PATH.match(variables.get("PATH", "")[:500]):
            found["VIRTUAL_ENV"] = "active"
        return found


def _is_for_environment(call: InstallerCall, variables: dict[str, str]) -> bool:
    """Return whether a call installs for the whole sandbox, and not for one project."""
    manager, given = call.installer.manager, call.arguments
    if given.has(*call.installer.elsewhere):
        return False
    if any(variables.get(name) for name in _INTO_A_FOLDER.get(manager, ())):
        return False
    if manager == "npm":
        flags = [given.options.get(name) for name in ("-g", "--global")]
        return "" in flags or "true" in flags or given.value("--location") == "global"
    if manager != "pip":
        return True
    python = given.value("--python", "-p")
    if call.program == "uv":
        is_system = given.has("--system") or variables.get("UV_SYSTEM_PYTHON") in ("1", "true")
        return is_system and _is_system_program(python)
    program = python or call.command.program
    return _is_system_program(program) and ("/" in program or not variables["VIRTUAL_ENV"])


def _is_system_program(path: str) -> bool:
    return bool(_SYSTEM_FOLDER.fullmatch(path.rpartition("/")[0]))


def _packages(call: InstallerCall) -> Iterator[Install]:
    manager = call.installer.manager
    # cargo and gem take a version as an option too.
    separator = {"cargo": "@", "gem": ":"}.get(manager)
    version = call.arguments.value("--version", "--vers", *["-v"] * (manager == "gem"))
    for argument in call.arguments.operands:
        if separator and version and separator not in argument:
            spec = read_spec(manager, argument + separator + version)
            spec = spec or read_spec(manager, argument)
        else:
            spec = read_spec(manager, argument)
        if spec:
            yield Install(manager, *spec, call.command.failure_hidden)


def _other_installer(command: Command) -> str | None:
    """Return the name of the installer that a command runs, if no list can say what it installs."""
    program, words = behind_python(command)
    if program == "npx":
        program, *words = sort_arguments(words, options_first=True).operands or [""]
    if program not in _OTHER_INSTALLERS:
        return None
    given = sort_arguments(words)
    if given.has("-h", "--help", "--dry-run") or (program == "pacman" and given.has("-s", "-i")):
        return None
    for form in _OTHER_INSTALLERS[program]:
        needed = sort_arguments(form.split())
        has_verbs = given.operands[: len(needed.operands)] == needed.operands
        if has_verbs and all(map(given.has, needed.options)):
            return program
    return None
