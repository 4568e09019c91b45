"""A stand-in for the part of the Actions runner that runs a composite action's steps.

Scripts run in the real bash. The two actions that action.yml uses are played here: setup-python
names a Python that the caller provides, and the cache keeps its archives in a folder.
"""

import re
import subprocess
import tarfile
from dataclasses import dataclass, field
from pathlib import Path

from tests.packaging.files import read_yaml


def evaluate(expression, context):
    """Return the value of an expression made of names, strings, `==`, `!=`, `&&` and `||`."""
    if "||" in expression:
        left, right = expression.split("||", 1)
        return evaluate(left, context) or evaluate(right, context)
    if "&&" in expression:
        left, right = expression.split("&&", 1)
        return evaluate(left, context) and evaluate(right, context)
    if comparison := re.fullmatch(r"(.*)([=!]=)(.*)", expression):
        left, operator, right = comparison.groups()
        equal = evaluate(left, context) == evaluate(right, context)
        return equal == (operator == "==")
    word = expression.strip()
    if re.fullmatch(r"'[^']*'", word):
        return word[1:-1]
    assert re.fullmatch(r"[\w.-]+", word), f"cannot evaluate {word}"
    return context.get(word, "")


def expand(text, context):
    """Return the text with the value of each `${{ expression }}` in its place."""
    return re.sub(r"\$\{\{(.*?)\}\}", lambda found: evaluate(found[1], context), text)


@dataclass
class Outcome:
    status: int = 0
    log: str = ""
    steps: list[str] = field(default_factory=list)  # the names of those that ran


@dataclass
class Composite:
    """The action in `folder`. Without a `cache` folder, every use of the cache fails."""

    folder: Path
    cache: Path | None = None
    fetched_python: Path | None = None

    def run(self, variables):
        """Run the steps in a job that has these variables, `INPUT_*` among them."""
        action = read_yaml(self.folder / "action.yml")
        context = {"github.action_path": str(self.folder), "runner.temp": variables["RUNNER_TEMP"]}
        for name, body in action["inputs"].items():
            default = body.get("default", "")
            context[f"inputs.{name}"] = variables.get(f"INPUT_{name.upper()}", default)
        env = {name: value for name, value in variables.items() if not name.startswith("INPUT_")}

        outcome = Outcome()
        for step in action["runs"]["steps"]:
            if "if" in step and not evaluate(step["if"], context):
                continue
            outcome.steps.append(step["name"])
            if "uses" in step:
                status, outputs = self._use(step, context)
            else:
                status, outputs, log = _run_script(step, context, env)
                outcome.log += log
            for name, value in outputs.items():
                context[f"steps.{step.get('id')}.outputs.{name}"] = value
            if status and step.get("continue-on-error") != "true":
                outcome.status = status
                break
        return outcome

    def _use(self, step, context):
        name = step["uses"].partition("@")[0]
        if name == "actions/setup-python":
            assert self.fetched_python, "the action found no Python"
            return 0, {"python-path": str(self.fetched_python)}
        if self.cache is None:
            return 1, {}
        archive = self.cache / expand(step["with"]["key"], context)
        path = Path(expand(step["with"]["path"], context))
        if name == "actions/cache/save":
            self.cache.mkdir(parents=True, exist_ok=True)
            with tarfile.open(archive, "x") as tar:  # an entry can never be replaced
                tar.add(path, ".")
            return 0, {}
        assert name == "actions/cache/restore"
        if not archive.exists():
            return 0, {}
        path.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-xf", archive, "-C", path], check=True)
        return 0, {"cache-hit": "true"}


def _run_script(step, context, env):
    output_file = Path(env["GITHUB_OUTPUT"])
    output_file.write_text("")
    step_env = {name: expand(value, context) for name, value in step.get("env", {}).items()}
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "-c", step["run"]],
        cwd=expand(step.get("working-directory", env["GITHUB_WORKSPACE"]), context),
        env=env | step_env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    outputs = dict(re.findall(r"(?m)^([\w-]+)=(.*)$", output_file.read_text(encoding="utf-8")))
    return done.returncode, outputs, done.stdout
