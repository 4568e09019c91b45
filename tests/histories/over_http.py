"""A world of whole runs over HTTP. What a person was shown is read from the comment's text."""

import random
import re
import shutil
from collections import defaultdict
from dataclasses import replace
from itertools import count

import yaml

from envbot.standins.github.hub import PERSON
from envbot.standins.server import Fault
from tests.histories.oracle import Found
from tests.runs.world import envbot, failure, project

BOT = "updater[bot]"
FAULTS = [failure(429), failure(500), failure(503), Fault.RESET, Fault.LOSE_REPLY]
LABELS = {
    "name": "name",
    "description": "description",
    "packages.pip": "pip",
    "metadata.note": "note",
}


def found_of(raw):
    metadata = raw.get("metadata") or {}
    pip = "".join((raw["config"].get("packages") or {}).get("pip") or ())
    tags = tuple(sorted(each for each in metadata.items() if each[0] != "note"))
    return Found(raw["name"], raw.get("description") or "", pip, metadata.get("note", ""), tags)


class HttpWorld:
    def __init__(self, world, seed):
        self.world, self.cloud, self.github = world, world.cloud, world.github
        self.dice = random.Random(seed)
        self.program = envbot  # release.py has the other one
        self.runner = replace(world.runner, execute=self.execute)
        self.serial = count()
        self.changing = []  # the pull requests that change a declaration
        self.cloud.unique_names = False  # so that only envbot prevents a twin
        self.github.names_merge_commits = seed % 3 > 0
        self.cloud.add("by-hand")
        self.cloud.add("theirs", metadata={"agents.project": "other"})
        for number in range(98 if seed % 7 == 0 else 0):  # enough for a second page
            self.cloud.add(f"filler-{number}")
        self.github.commit("staging", {"README.md": "Staging"})
        external = {"ref": {"environment_id": self.cloud.add("external")["id"]}}
        self.fixed = {"envs/ref.yaml": project(external, self.cloud.name, project="shop")}
        self.github.commit("main", self.fixed)

    def execute(self, variables):
        output = self.program("action", env=variables)
        return output.status, output.out + output.err

    # The account.

    def live(self):
        return {raw["id"]: found_of(raw) for raw in self.cloud.active()}

    def exists(self, id):
        """A released environment has lost what ties it to its duplicates."""
        return "agents.envbot" in self.cloud.environments.get(id, {}).get("metadata", {})

    def name(self, id):
        return self.cloud.environments[id]["name"]

    def edit(self, id, values):
        shapes = {
            "description": lambda x: {"description": x},
            "pip": lambda x: {"config": {"packages": {"pip": [x] if x else []}}},
            "note": lambda x: {"metadata": {"note": x or None}},
        }
        for field, value in values.items():
            self.cloud.edit(self.name(id), shapes[field](value))

    def archive(self, id):
        self.cloud.archive(self.name(id))

    def free_archived_names(self):
        """Do what a block advises, where an archived environment keeps its name."""
        for id, raw in list(self.cloud.environments.items()):
            if raw.get("archived_at") and self.cloud.archive_keeps_name:
                del self.cloud.environments[id]

    def delete(self, id):
        self.cloud.delete(self.name(id))

    def duplicate(self, id, name):
        return self.cloud.duplicate(self.name(id), name)["id"]

    # The repository.

    def text(self, entry):
        body = {"name": entry.name, "description": entry.description}
        if entry.pip:
            body["config"] = {"packages": {"pip": [entry.pip]}}
        if entry.note:
            body["metadata"] = {"note": entry.note}
        return project({entry.key: body}, self.cloud.name, project=entry.project)

    def commit(self, branch, changes, start="main"):
        files = {file: entry and self.text(entry) for file, entry in changes.items()}
        self.github.commit(branch, files or {f"{branch}.md": "Hello"}, f"Change {branch}", start)

    def open(self, changes, by_bot, below):
        branch = f"change-{next(self.serial)}"
        base = self.github.pulls[below]["head"] if below else "main"
        self.commit(branch, changes, base)
        number = self.github.open_pull(branch, base=base, login=BOT if by_bot else PERSON)
        self.changing += [number] if changes else []
        if below:
            self.github.stack(below, number)
        return number

    def review_job(self, number):
        return self.github.pull_request_event(number)

    def manual_job(self):
        return self.github.dispatch_event()

    def merge(self, numbers, method, by_person):
        self.github.merge_together(numbers, method, PERSON if by_person else BOT)
        return self.github.push_event()

    def push(self, changes, branch="main"):
        self.commit(branch, changes)
        return self.github.push_event(branch)

    def sync(self, inputs, files):
        known = set(self.github.pulls)
        self.run(self.github.dispatch_event(), inputs, "calm")
        for number in self.github.pulls.keys() - known:
            changes = {}
            for file, entry in files.items():
                raw = self.github.read(self.github.head(number), file)
                body = yaml.safe_load(raw)["environments"][entry.key]
                found = found_of({"name": entry.key, "config": {}} | body)
                synced = replace(
                    entry, **{field: getattr(found, field) for field in LABELS.values()}
                )
                changes |= {file: synced} if synced != entry else {}
            return number, changes
        return None

    def shown(self, number):
        shown = defaultdict(set)
        text = "".join(comment["body"] for comment in self.github.comments(number))
        for name, details in re.findall(r"(?s)<summary>.*?<code>(.*?)</code>(.*?)</details>", text):
            sections = re.findall(r"(?s)\n([^\n]*):\n\n```diff\n(.*?)```", details)
            names = {name, *re.findall(r"(?m)^[-+] name: (.*)", details)}
            for heading, diff in sections:
                if "alone" not in heading:
                    labels = re.findall(r"(?m)^[-+ ] ([a-z.]+)", diff)
                    fields = {(each, LABELS.get(label)) for label in labels for each in names}
                    shown["reverted" if "reverts" in heading else "overwritten"] |= fields
        return shown

    def merged_pulls_awaiting_an_apply(self):
        merged = [n for n in self.changing if self.github.pulls[n]["merged_at"]]
        bodies = {n: "".join(c["body"] for c in self.github.comments(n)) for n in merged}
        # What the release has left out of date lies behind an apply that says it finished.
        return [n for n, body in bodies.items() if "Merge to apply" in body and '"deeds"' in body]

    # envbot.

    def run(self, job, inputs, weather):
        self.cloud.intercept, self.github.intercept = self.interceptors(weather)
        result = self.runner.run(job, path="envs", **inputs)
        self.cloud.intercept = self.github.intercept = None
        assert "internal-error" not in result.log and "bug of its own" not in result.log
        return result.status == 0

    def laptop(self, files):
        root = self.world.folder / "laptop"
        shutil.rmtree(root, ignore_errors=True)
        (root / ".git").mkdir(parents=True)
        (root / "envs").mkdir()
        for file, text in (self.fixed | {f: self.text(x) for f, x in files.items()}).items():
            (root / file).write_text(text)
        variables = self.cloud.variables | {"GITHUB_REPOSITORY": self.github.repository}
        self.program("apply", "--yes", root / "envs", env=variables)

    def interceptors(self, weather):
        dice = random.Random(self.dice.random())  # threads may not disturb the history's own
        match weather:
            case "faults":
                return [lambda _: dice.choice(FAULTS) if dice.random() < 0.2 else None] * 2
            case "lost replies":
                return lambda r: dice.choice([None, Fault.LOSE_REPLY]) if r.body else None, None
            case "second page":
                return lambda request: failure(500) if "page" in request.query else None, None
            case "kill":  # to the servers: one last request may land, and then nothing does
                left = count(dice.randrange(24), -1)

                def dying(_):
                    now = next(left)
                    return None if now > 0 else Fault.LOSE_REPLY if now == 0 else Fault.RESET

                return dying, dying
        return None, None
