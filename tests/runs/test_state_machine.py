"""Random histories of commits, merges, lost runs, console edits, faults and kills.

Every console edit writes a unique word. The oracle knows nothing of stamps or fingerprints: a
word may vanish only after a pull request whose comment held it has been merged.
ENVBOT_SEQUENCES sets how many histories run, shared out over the four providers.
"""

import copy
import os
import random
from collections import Counter
from itertools import count

import pytest

from envbot.providers import TRAITS
from envbot.standins import STAND_INS
from envbot.standins.server import Fault
from tests.runs.world import failure

SEQUENCES = int(os.environ.get("ENVBOT_SEQUENCES", "24"))
STEPS = 16
FAULTS = [failure(429), failure(500), failure(503), Fault.RESET, Fault.LOSE_REPLY]


class History:
    def __init__(self, world, seed):
        self.world, self.cloud, self.github = world, world.cloud, world.github
        self.random = random.Random(seed)
        self.serial = count()
        self.edits = {}  # id -> words written in the console, and still there
        self.pulls = {}  # number -> (declaration, the commit that it started from)
        self.jobs = []  # every push job
        self.shown = ""  # the comments of the merged pull requests, as they were at the merge
        self.cloud.unique_names = False  # so that only envbot prevents a twin
        self.foreign = [
            self.cloud.add("by-hand"),
            self.cloud.add("external"),
            self.cloud.add("theirs", metadata={"agents.project": "other"}),
        ]
        if seed % 5 == 0 and self.cloud.max_limit == 100:  # enough for a second page
            self.foreign += [self.cloud.add(f"filler-{n}") for n in range(98)]
        self.foreign = copy.deepcopy(self.foreign)
        self.declared = {"ref": {"environment_id": self.foreign[1]["id"]}}
        for key in ("one", "two"):
            self.declared[key] = {"name": self.word("env"), "description": "first"}
        assert world.push(self.declared).status == 0

    def word(self, kind):
        return f"{kind}-{next(self.serial):03}"

    def changed(self):
        new = copy.deepcopy(self.declared)
        key = self.random.choice([key for key in new if key != "ref"] or [None])
        moves = [
            "describe",
            "describe",
            "package",
            "tag",
            "add",
            "add",
            "delete",
            "rekey",
            "rename",
        ]
        match self.random.choice(moves) if key else "add":
            case "describe":
                new[key]["description"] = self.word("declared")
            case "package":
                new[key]["config"] = {"packages": {"pip": [self.word("declared")]}}
            case "tag":
                new[key]["metadata"] = {self.word("key"): "declared"}
            case "add":
                new[self.word("key")] = {"name": self.word("env")}
            case "delete":
                del new[key]
            case "rekey":
                new[self.word("key")] = new.pop(key)
            case _:
                field = "name" if TRAITS[self.cloud.name].rename else "description"
                new[key][field] = self.word("env")
        return new

    # The steps.

    def edit(self):
        ours = [each for each in self.cloud.active() if each["name"].startswith("env-")]
        if not ours:
            return
        word = self.word("console")
        changes = [
            {"description": word},
            {"metadata": {"note": word}},
            {"config": {"packages": {"pip": [word]}}},
        ]
        live = self.cloud.edit(self.random.choice(ours)["name"], self.random.choice(changes))
        words = self.edits.get(live["id"], set()) | {word}
        self.edits[live["id"]] = {each for each in words if each in str(live)}

    def open(self):
        new = self.changed()
        number = self.world.open(new)
        self.pulls[number] = new, self.github.tip("main")
        self.run(self.github.pull_request_event(number))

    def merge(self):
        tip = self.github.tip("main")
        if not any(start == tip for _, start in self.pulls.values()):
            self.open()
            if self.random.random() < 0.4:
                self.edit()
        number = max(self.pulls)
        self.declared, _ = self.pulls.pop(number)
        self.shown += "".join(comment["body"] for comment in self.github.comments(number))
        self.github.merge(number, self.random.choice(["merge", "squash", "rebase"]))
        self.landed()

    def push(self):
        self.declared = self.changed()
        self.github.commit("main", self.world.files(self.declared))
        self.landed()

    def landed(self):
        self.jobs.append(self.github.push_event())
        if self.random.random() < 0.75:  # else the run is lost
            self.run(self.jobs[-1])

    def rerun(self):
        if self.jobs:
            self.run(self.random.choice(self.jobs[-3:]))

    def manual(self):
        self.run(self.github.dispatch_event(), mode="apply", prune=True)

    # A run in some weather, and what must hold after it.

    def run(self, job, **inputs):
        self.cloud.intercept, self.github.intercept = self.weather()
        on_remove = self.random.choice(["archive", "delete"])
        self.world.run(job, on_remove=on_remove, **inputs)
        self.cloud.intercept = self.github.intercept = None
        self.check(self.shown if job.name == "push" else "")

    def weather(self):
        dice = random.Random(self.random.random())  # threads may not disturb the history's own
        match self.random.choice(["calm", "calm", "faults", "lost replies", "second page", "kill"]):
            case "faults":
                return [lambda _: dice.choice(FAULTS) if dice.random() < 0.2 else None] * 2
            case "lost replies":
                return lambda r: dice.choice([None, Fault.LOSE_REPLY]) if r.body else None, None
            case "second page":
                return lambda request: failure(500) if "page" in request.query else None, None
            case "kill":  # to the servers: one last request may land, and then nothing does
                left = count(dice.randrange(14), -1)

                def dying(_):
                    now = next(left)
                    return None if now > 0 else Fault.LOSE_REPLY if now == 0 else Fault.RESET

                return dying, dying
        return None, None

    def check(self, shown):
        active = {each["id"]: each for each in self.cloud.active()}
        for id, words in self.edits.items():
            lost = {word for word in words if word not in str(active.get(id))}
            assert not [word for word in lost if word not in shown], "an unseen edit was lost"
            words -= lost
        names = Counter(each["name"] for each in active.values())
        assert max(names.values()) == 1, "a twin exists"
        assert [active.get(each["id"]) for each in self.foreign] == self.foreign

    def converge(self):
        """Plain applies settle all that holds no edit; `overwrite` settles the rest."""
        settle = {"mode": "apply", "prune": True, "max_removals": 99, "on_remove": "delete"}
        plain = self.world.dispatch(**settle)
        self.check("")
        assert plain.status == 0 or any(self.edits.values()), plain.log
        forced = self.world.dispatch(overwrite=True, **settle)
        assert forced.status == 0, forced.log
        assert self.world.nightly().outputs["has_drift"] == "false"
        live = self.world.live()
        for entry in self.declared.values():
            if "name" in entry:
                assert live[entry["name"]] == entry.get("description", "")


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_history(make_world, seed):
    history = History(make_world(list(STAND_INS)[seed % 4]), seed)
    steps = [history.edit, history.merge] * 2 + [
        history.open,
        history.push,
        history.rerun,
        history.manual,
    ]
    for _ in range(STEPS):
        history.random.choice(steps)()
    history.converge()
