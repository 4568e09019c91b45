"""From arguments to a job, and from its report to the exit status."""

import argparse
import gc
import io
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from envbot import __version__
from envbot.cli import local
from envbot.core.plan import Report
from envbot.core.problems import EnvbotError
from envbot.pipeline.run import Run, start
from envbot.pipeline.settings import INPUTS, read_settings
from envbot.providers import TRAITS
from envbot.report import json as json_report
from envbot.report import text
from envbot.report.escape import defang
from envbot.source.git import find_root

_READING = ("project", "provider", "mask")
_PLANNING = (*_READING, "on_remove", "max_removals", "only", "prune")
_REPORTING = {
    "validate": ("Check the declarations offline.", _READING),
    "plan": ("Show what apply would do. Reads only.", _PLANNING),
    "apply": ("Make the live environments match. Asks first.", (*_PLANNING, "overwrite")),
    "drift": ("Compare with live state; exit 2 if anything differs.", (*_READING, "only")),
    "sync": ("Write live edits into the YAML.", (*_READING, "only")),
}
_OTHERS = {
    "init": ("Write a starter declaration and the workflows.", ("provider",)),
    "doctor": ("Prove a provider's contract on a disposable live environment.", ("provider",)),
    "action": ("The GitHub Action's entry point: reads GITHUB_* and INPUT_*.", ()),
    "demo": ("Show the whole loop on local stand-ins. Needs no account.", ()),
    "sandbox": ("Leave the providers' stand-ins running, to try your own file.", ()),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Exits with 1, because 2 means drift."""
        self.exit(1, f"{self.format_usage()}{self.prog}: error: {message}\n")


def parser() -> argparse.ArgumentParser:
    top = _Parser(prog="envbot", description="Keeps agent environments in step with their YAML.")
    top.add_argument("--version", action="version", version=f"envbot {__version__}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (summary, inputs) in (_REPORTING | _OTHERS).items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        _add_inputs(command, inputs)
        if name in _REPORTING:
            command.add_argument("--format", choices=("text", "markdown", "json"), default="text")
        if name in _REPORTING or name == "doctor":
            command.add_argument(
                "path", nargs="*", metavar="PATH", help="A file, folder or glob (agents.yaml)."
            )
    add = {name: command.add_argument for name, command in commands.choices.items()}
    for name in ("plan", "apply"):
        add[name]("--base", metavar="REF", help="The git revision that this change starts from.")
    add["apply"]("--yes", action="store_true", help="Do not ask. Unseen live edits stay held.")
    add["sync"]("--all", action="store_true", help="Import untagged environments too.")
    add["doctor"]("--remove", metavar="NAME", help="Only delete what an earlier doctor left.")
    add["init"]("path", nargs="?", default="agents.yaml", metavar="PATH", help="The declaration.")
    add["init"]("--action", default="OWNER/envbot@v1", help="What the workflows' `uses` names.")
    add["init"]("--branch", help="The deploy branch, if git cannot tell.")
    return top


def _add_inputs(command: argparse.ArgumentParser, names: Sequence[str]) -> None:
    for spec in (spec for spec in INPUTS if spec.name in names):
        flag = _flag(spec.name)
        if spec.kind == "switch":
            command.add_argument(flag, action="store_const", const="true", help=spec.help)
            continue
        command.add_argument(
            flag,
            action="append" if spec.kind == "lines" else "store",
            metavar="|".join(spec.choices) or None,
            help=spec.help + (f" (default: {spec.default})" if spec.default else ""),
        )


def main(argv: Sequence[str] | None = None, env: Mapping[str, str] | None = None) -> int:
    gc.set_threshold(50_000)  # a run builds one large, acyclic model; scanning it frees nothing
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = _parse(argv)
    try:
        return _dispatch(arguments, os.environ if env is None else env)
    except BrokenPipeError:  # `envbot plan | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (EnvbotError, OSError) as error:
        print(defang(f"envbot: error: {error}"), file=sys.stderr)
    except KeyboardInterrupt:
        print("envbot: stopped", file=sys.stderr)
    return 1


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    top = parser()
    arguments, rest = top.parse_known_args(argv)
    if rest and (arguments.command not in _REPORTING or any(x.startswith("-") for x in rest)):
        top.error(f"unrecognized arguments: {' '.join(rest)}; see `envbot {arguments.command} -h`")
    if rest:  # argparse takes only one run of paths, and people put flags between them
        arguments.path += rest
    return arguments


def _dispatch(arguments: argparse.Namespace, env: Mapping[str, str]) -> int:
    # Each command imports only what it uses: the libraries cost more than most runs do.
    if arguments.command == "action":
        from envbot.action.main import run_action

        return run_action(env)
    if arguments.command in ("demo", "sandbox"):
        from envbot.cli import demo

        return demo.demo() if arguments.command == "demo" else demo.sandbox()
    given = {k: "\n".join(v) if isinstance(v, list) else v for k, v in vars(arguments).items() if v}
    run = start(read_settings(given), env)
    if arguments.command == "init":
        from envbot.cli import init

        root = find_root(Path.cwd()) or Path.cwd()
        path, provider = os.path.abspath(arguments.path), run.settings.provider or None
        options = {"action": arguments.action, "branch": arguments.branch}
        print(init.init(root, path=path, provider=provider, **options))
        return 0
    if arguments.command == "doctor":
        from envbot.cli.doctor import doctor

        return 0 if doctor(local.find_checkout(run), arguments.remove) else 1
    scope = {job: _same_scope(arguments, job) for job in ("apply", "sync")}
    report = replace(_report(run, arguments), arguments=scope)
    print(_render(run, report, arguments.format).rstrip("\n"), flush=True)
    if report.failed:
        return 1
    return 2 if report.kind == "drift" and report.has_drift else 0


def _report(run: Run, arguments: argparse.Namespace) -> Report:
    try:
        with run.resources:
            checkout = local.find_checkout(run)
            match arguments.command:
                case "plan":
                    return local.plan_here(checkout, arguments.base)
                case "apply":
                    return local.apply_here(checkout, arguments.base, arguments.yes)
                case "drift":
                    return local.drift_here(checkout)
                case "sync":
                    return local.sync_here(checkout, arguments.all)
            return local.validate_here(checkout)
    except EnvbotError as error:
        return Report(arguments.command, (error.problem,))


def _same_scope(arguments: argparse.Namespace, job: str) -> str:
    """A hint without `--only` or the paths could overwrite what this run never showed."""
    words = list(arguments.path)
    names = [*_REPORTING[job][1], *(["base"] if job == "apply" else [])]
    for name in (name for name in names if name not in ("mask", "overwrite")):
        value = getattr(arguments, name, None)
        for each in value if isinstance(value, list) else filter(None, [value]):
            words += [_flag(name)] if name == "prune" else [_flag(name), each]
    return shlex.join(words)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _render(run: Run, report: Report, style: str) -> str:
    if style == "json":
        return json_report.render(report, run.masker)
    if style == "markdown":
        from envbot.report import markdown

        return markdown.render(report, run.masker, TRAITS).text
    return text.render(report, run.masker, TRAITS, run.colour(sys.stdout))
