"""`envbot init` writes a starter declaration and the four workflows. It overwrites nothing."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from envbot.cli import starter
from envbot.cli.starter.needs import KEYLESS_PROVIDER, Block, Needs, needs_of
from envbot.core.problems import EnvbotError, Problem
from envbot.declaration.document import Document, LoadOptions
from envbot.declaration.load import load
from envbot.providers import DEFAULT_PROVIDER, PROVIDERS, SINGLE_FILE_PROVIDER, TRAITS, Provider
from envbot.source.git import default_branch
from envbot.source.paths import EXTENSIONS, is_yaml
from envbot.source.tree import Folder

PLACEHOLDER = "OWNER/envbot@v1"
_ACTION = re.compile(r"(?P<repository>[\w.-]+/[\w.-]+)(?P<folder>/[\w./-]+)?@(?P<ref>[\w./-]+)")
_WILDCARD = re.compile(r"[*?\[]")


def init(
    root: Path,
    *,
    path: str,
    provider: str | None,
    action: str,
    branch: str | None,
    keyless: bool = False,
    env: Mapping[str, str] | None = None,
) -> str:
    """Write what is missing under `root`, and return what to tell the user."""
    target = _relative_to_root(root, path)
    schema = _schema_address(action)
    deploy_branch = branch or default_branch(root)
    _check_fits_in_workflow(deploy_branch)
    default_provider = KEYLESS_PROVIDER.traits.name if keyless else DEFAULT_PROVIDER
    starter_provider = PROVIDERS[provider or default_provider]

    options = LoadOptions(TRAITS, root.name or "repository", None, provider, SINGLE_FILE_PROVIDER)
    existing = load(Folder(root), [str(target)], options).readable
    needs = _needs(existing, starter_provider, keyless, env or {})
    workflows = starter.workflows(
        needs,
        action=action,
        branch=deploy_branch,
        path_filter=_path_filter(target),
        inputs=_workflow_inputs(target, provider, branch),
    )
    differing = [name for name, text in workflows.items() if _exists_and_differs(root / name, text)]

    lines = []
    starter_path = _starter_path(root, target, bool(existing))
    if starter_path:
        environment = _environment_name(root, starter_path)
        declaration = starter.declaration(
            starter_provider, name=environment, schema=schema, keyless=keyless
        )
        lines.append(_write_if_missing(root, starter_path, declaration))
    for name, text in workflows.items():
        lines.append(_write_if_missing(root, name, text))

    lines.append("")
    if starter_path and not existing:
        title = starter_provider.traits.title
        lines.append(f"The starter is for {title}; `--provider` chooses another.")
    if differing:
        lines.append(
            f"The workflows that were kept are unchanged. Check that each has `{target}` in its "
            "`path` and its path filter, and the names below in its `env`."
        )
    if differing and keyless:
        lines.append("Each of their jobs also needs the permission `id-token: write`.")
    lines.append(f"Open a pull request with these files, for a merge into `{deploy_branch}`.")
    if action == PLACEHOLDER and len(differing) < len(workflows):
        lines.append("First replace `OWNER` in them with the account that hosts envbot.")
    lines += needs.instructions()
    return "\n".join(lines)


def _relative_to_root(root: Path, path: str) -> PurePosixPath:
    """Return the path as a workflow names it, and refuse one outside the repository."""
    _check_fits_in_workflow(path)
    root = root.absolute()
    target = Path(os.path.normpath(root / path))
    if not target.is_relative_to(root):
        raise EnvbotError(
            Problem(
                "bad-setting",
                f"`{path}` is outside the repository, where no workflow can read it.",
                "Give a path below the repository's root.",
            )
        )
    return PurePosixPath(target.relative_to(root).as_posix())


def _check_fits_in_workflow(text: str) -> None:
    """Refuse text that GitHub would evaluate, or that would break the line that holds it."""
    if "${{" in text or not text.isprintable():
        raise EnvbotError(
            Problem(
                "bad-setting",
                f"`{text!r}` cannot be written into a workflow.",
                "Choose a name without `${{` and without control characters.",
            )
        )


def _schema_address(action: str) -> str:
    """Return the address of the JSON Schema that belongs to this version of the action."""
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


def _needs(
    documents: Iterable[Document], starter_provider: Provider, keyless: bool, env: Mapping[str, str]
) -> Needs:
    """Return what these declarations need to log in, or the starter if there are none."""
    blocks: list[Block] = []
    external_ids: list[str] = []
    for document in documents:
        blocks += [(PROVIDERS[name], block) for name, block in document.providers.items()]
        external_ids += [entry.external_id for entry in document.entries if entry.external_id]
    if not blocks:
        blocks = [(starter_provider, starter.block(starter_provider, keyless))]
    return needs_of(blocks, external_ids, keyless, env)


def _workflow_inputs(
    target: PurePosixPath, provider: str | None, branch: str | None
) -> dict[str, str]:
    """Return the inputs that all four workflows pass to the action."""
    inputs = {"path": str(target)}
    if branch:
        inputs["branch"] = branch
    # Other paths may hold single-environment files, which name no provider themselves.
    if provider and provider != SINGLE_FILE_PROVIDER and target.name != "agents.yaml":
        inputs["provider"] = provider
    return inputs


def _path_filter(target: PurePosixPath) -> str:
    """Return a pattern for a workflow's `paths` that covers every file of the target."""
    if _names_one_file(target):
        return starter.escape_pattern(str(target))
    # A filter's wildcards are not a glob's, so it watches the whole folder above the first one.
    folders = []
    for part in target.parts:
        if _WILDCARD.search(part):
            break
        folders.append(starter.escape_pattern(part))
    return "/".join([*folders, "**"])


def _starter_path(root: Path, target: PurePosixPath, declares: bool) -> str | None:
    """Return where a starter belongs. A glob gets none, nor does a subfolder that is in use."""
    if _names_one_file(target):
        if not is_yaml(target.name) and not (root / target).exists():
            message = f"`{target}` does not exist, and the starter is YAML."
            raise EnvbotError(Problem("bad-setting", message, "Name a YAML file or a folder."))
        return str(target)
    if _WILDCARD.search(str(target)):
        return None
    is_subfolder = bool(target.parts)
    if is_subfolder and (declares or any((root / target).rglob("*.y*ml"))):
        return None
    return str(target / "agents.yaml")


def _names_one_file(target: PurePosixPath) -> bool:
    return target.suffix.lower() in EXTENSIONS and not _WILDCARD.search(str(target))


def _environment_name(root: Path, starter_path: str) -> str:
    """Return a name that says where it is from, because a whole account shares the names."""
    repository = root.absolute().name[:30]
    folder = PurePosixPath(starter_path).parent.name[:20]
    words = re.findall(r"[a-z0-9]+", f"{repository} {folder}".lower())
    return "-".join([*words, "build"])


def _exists_and_differs(file: Path, text: str) -> bool:
    return file.is_file() and file.read_bytes() != text.encode()


def _write_if_missing(root: Path, name: str, text: str) -> str:
    """Write the file unless it exists, and return the line that tells the user which it was."""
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
