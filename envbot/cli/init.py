"""`envbot init`: a starter declaration and the four workflows. It overwrites nothing."""

import os
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path, PurePosixPath

from envbot.cli import starter
from envbot.core.problems import EnvbotError, Problem
from envbot.declaration.document import Document, LoadOptions
from envbot.declaration.load import load
from envbot.providers import DEFAULT_PROVIDER, PROVIDERS, SINGLE_FILE_PROVIDER, TRAITS
from envbot.source.git import default_branch
from envbot.source.tree import Folder

PLACEHOLDER = "OWNER/envbot@v1"
_ACTION = re.compile(r"(?P<repository>[\w.-]+/[\w.-]+)(?P<folder>/[\w./-]+)?@(?P<ref>[\w./-]+)")
_GLOB = re.compile(r"[*?\[]")


def init(root: Path, *, path: str, provider: str | None, action: str, branch: str | None) -> str:
    """Writes what is missing under `root`, and returns what to tell the user."""
    target = _inside(root, path)
    schema = _schema_address(action)
    deploy_branch = _plain(branch or default_branch(root))
    declaration, watched = _locate(root, target)
    account = PROVIDERS[provider or DEFAULT_PROVIDER]
    context = LoadOptions(TRAITS, root.name or "repository", None, provider, SINGLE_FILE_PROVIDER)
    existing = load(Folder(root), [str(target)], context).readable
    secrets = _secrets(existing) or list(starter.variables(account).values())

    inputs = {"path": str(target)}
    if branch:
        inputs["branch"] = branch
    # Other paths may hold single-environment files, which name no provider themselves.
    if target.name != "agents.yaml" and provider not in (None, SINGLE_FILE_PROVIDER):
        inputs["provider"] = account.traits.name
    workflows = starter.workflows(
        secrets, action=action, branch=deploy_branch, watched=watched, inputs=inputs
    )
    texts = {f".github/workflows/{name}": text for name, text in workflows.items()}
    outdated = [name for name, text in texts.items() if _differs(root / name, text)]
    if declaration:
        name = _environment_name(root, declaration)
        texts = {declaration: starter.declaration(account, name=name, schema=schema), **texts}

    lines = [*(_write(root, name, text) for name, text in texts.items()), ""]
    if declaration and not existing:
        lines.append(f"The starter is for {account.traits.title}; `--provider` chooses another.")
    if outdated:
        lines.append(
            f"The workflows that were kept are unchanged. Check that each has `{target}` in its "
            "`path` and its path filter, and the secrets below in its `env`."
        )
    lines.append(f"Open a pull request with these files, for a merge into `{deploy_branch}`.")
    if action == PLACEHOLDER and len(outdated) < len(workflows):
        lines.append("First replace `OWNER` in them with the account that hosts envbot.")
    lines.append("Under Settings > Secrets and variables > Actions, add:")
    return "\n".join([*lines, *(f"  {name}" for name in secrets)])


def _secrets(documents: Iterable[Document]) -> list[str]:
    """The variables that declarations which are already there need."""
    texts: list[str] = []
    for document in documents:
        for name, block in document.providers.items():
            default = f"${{{PROVIDERS[name].credential_variables[0]}}}"
            texts += {"api_key": default, **block}.values()
        texts += [entry.external_id or "" for entry in document.entries]
    return list(dict.fromkeys(re.findall(r"\$\{(\w+)\}", " ".join(texts), re.ASCII)))


def _differs(file: Path, text: str) -> bool:
    return file.is_file() and file.read_bytes() != text.encode()


def _inside(root: Path, path: str) -> PurePosixPath:
    target = Path(os.path.normpath(root.absolute() / _plain(path)))
    if not target.is_relative_to(root.absolute()):
        raise EnvbotError(
            Problem(
                "bad-setting",
                f"`{path}` is outside the repository, where no workflow can read it.",
                "Give a path below the repository's root.",
            )
        )
    return PurePosixPath(target.relative_to(root.absolute()).as_posix())


def _plain(text: str) -> str:
    if "${{" in text or not text.isprintable():
        raise EnvbotError(
            Problem(
                "bad-setting",
                f"`{text!r}` cannot be written into a workflow.",
                "Choose a name without `${{` and without control characters.",
            )
        )
    return text


def _schema_address(action: str) -> str:
    found = _ACTION.fullmatch(action)
    if not found:
        raise EnvbotError(
            Problem(
                "bad-setting",
                f"`{action}` does not name an action.",
                f"Give `--action` as a workflow's `uses` has it, such as `{PLACEHOLDER}`.",
            )
        )
    source = f"{found['repository']}/{found['ref']}{found['folder'] or ''}"
    return f"https://raw.githubusercontent.com/{source}/schemas/project.schema.json"


def _locate(root: Path, target: PurePosixPath) -> tuple[str | None, str]:
    """Where a starter declaration belongs, if anywhere, and the workflows' path filter."""
    # A filter's wildcards are not a glob's, so it watches the whole folder above the first one.
    fixed = list(takewhile(lambda part: not _GLOB.search(part), target.parts))
    folder = "/".join([*map(starter.literal, fixed), "**"])
    if len(fixed) < len(target.parts):
        return None, folder
    if target.suffix in (".yaml", ".yml"):
        return str(target), starter.literal(str(target))
    declared = target.parts and any((root / target).rglob("*.y*ml"))
    return None if declared else str(target / "agents.yaml"), folder


def _environment_name(root: Path, declaration: str) -> str:
    """Names are shared by a whole account, so this one says where it is from."""
    place = f"{root.absolute().name[:30]} {PurePosixPath(declaration).parent.name[:20]}"
    words = re.findall(r"[a-z0-9]+", place.lower())
    return "-".join([*words, "build"])


def _write(root: Path, name: str, text: str) -> str:
    file = root / name
    if os.path.lexists(file) and not file.is_dir():
        return f"kept   {name} (already there)"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("x", encoding="utf-8", newline="\n") as output:
            output.write(text)
    except OSError as error:
        raise EnvbotError(
            Problem(
                "cannot-write",
                f"`{name}` cannot be written: {error.strerror}.",
                "Clear the way and run `envbot init` again; it keeps what is already there.",
            )
        ) from error
    return f"wrote  {name}"
