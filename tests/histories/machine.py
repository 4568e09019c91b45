"""Random histories of a repository and its account, played in a world and judged by the oracle.

A world is memory.py, which drives the pure core, or over_http.py, which runs the whole action.
"""

import random
from dataclasses import dataclass, field, replace
from itertools import count

from tests.histories.oracle import Declared, Oracle

EDITABLE = ("description", "pip", "note")
WEATHER = ["calm"] * 5 + ["faults", "lost replies", "second page", "kill"]
STEPS = 14


@dataclass
class Pull:
    changes: dict  # by file; None deletes it
    started_from: dict
    by_bot: bool = False
    below: int | None = None  # in a stack
    reviews: list = field(default_factory=list)


@dataclass(frozen=True)
class Push:
    job: object
    before: dict
    after: dict
    numbers: tuple = ()  # of the pull requests that it landed


def changed(files, changes):
    return {file: entry for file, entry in (files | changes).items() if entry}


class History:
    """Each public method is a step. Its arguments are chosen at random unless they are given."""

    def __init__(self, world, seed, on_drift=None):
        self.world, self.random, self.serial = world, random.Random(seed), count()
        self.oracle = Oracle()
        self.oracle.foreign = set(world.live())
        self.on_drift = (
            self.random.choice(["", "", "keep", "revert"]) if on_drift is None else on_drift
        )
        self.on_remove = self.random.choice(["archive", "archive", "delete"])
        self.main, self.pulls, self.pushes = {}, {}, []
        self.removed = []  # entries that may return
        self.past = []  # the field values that environments have had
        self.originals = {}  # of duplicates
        self.push(self.added() | self.added(), "calm")

    def play(self, steps=STEPS):
        often = [self.edit, self.merge]
        sometimes = [self.put_back, self.open, self.batch, self.laptop, self.sync, self.push]
        rarely = [self.stack, self.review_again, self.run_again, self.manual, self.bot]
        rarely += [self.archive, self.duplicate, self.staging]
        for _ in range(steps):
            self.random.choice(often * 4 + sometimes * 2 + rarely)()

    # What people declare.

    def word(self, kind):
        return f"{kind}-{next(self.serial):03}"

    def added(self):
        key = self.word("key")
        return {f"envs/{key}.yaml": Declared(key, key, self.word("env"), "first")}

    def change(self, files):
        if not files:
            return self.added()
        file = self.random.choice(sorted(files))
        entry, elsewhere = files[file], f"envs/{self.word('moved')}.yaml"
        renamed = replace(entry, name=self.word("env"))
        match self.random.choice(
            ["set"] * 6 + ["add", "delete", "delete", "return", "key", "move"]
        ):
            case "set":
                value = self.random.choice([self.word("declared")] * 5 + [""])
                edited = replace(entry, **{self.random.choice(EDITABLE): value})
                return {file: edited} if edited != entry else self.added()
            case "delete":
                self.removed.append((file, entry))
                return {file: None}
            case "return" if self.removed:
                file, entry = self.removed.pop()
                declared = {each.identity for each in files.values()}
                if file not in files and entry.identity not in declared:
                    return {file: entry}
            case "key":
                return {file: replace(entry, key=self.word("key"))}
            case "move" if self.random.random() < 0.5:
                return {file: renamed}
            case "move":
                return {file: None, elsewhere: self.random.choice([entry, renamed])}
        return self.added()

    # In the console.

    def pick(self):
        ours = sorted(self.world.live().keys() - self.oracle.foreign)
        return self.random.choice(ours) if ours else None

    def edit(self, id=None, **values):
        if id := id or self.pick():
            values = values or {self.random.choice(EDITABLE): self.word("console")}
            self.remember(id)
            self.world.edit(id, values)
            self.remember(id)

    def remember(self, id):
        found = self.world.live()[id]
        self.past.append((id, {field: getattr(found, field) for field in EDITABLE}))

    def put_back(self):
        """An edit that was reverted comes back, or an edit is undone."""
        if self.past:
            id, values = self.random.choice(self.past[-4:])
            if id in self.world.live() and id not in self.oracle.foreign:
                self.world.edit(id, values)

    def archive(self):
        if id := self.pick():
            self.oracle.archived(self.world.live()[id])
            self.world.archive(id)

    def duplicate(self):
        if id := self.pick():
            copy = self.world.duplicate(id, self.word("copy"))
            self.oracle.foreign.add(copy)
            self.originals[copy] = id

    # On GitHub.

    def open(self, changes=None, by_bot=False, below=None):
        start = changed(self.main, self.pulls[below].changes) if below else self.main
        changes = self.change(start) if changes is None else changes
        number = self.world.open(changes, by_bot, below)
        self.pulls[number] = Pull(changes, start, by_bot, below)
        self.review(number, self.world.review_job(number))
        return number

    def review(self, number, job):
        pull, before = self.pulls[number], self.world.live()
        pull.reviews.append(job)
        self.world.run(job, self.inputs(), "calm")
        assert self.world.live() == before, "a review wrote"
        shown = self.world.shown(number)
        if pull.by_bot:  # nobody reads it, unless a person merges it
            reverted = shown["reverted"] if self.on_drift == "revert" else set()
            self.oracle.reviewed(-number, reverted, before)
        self.oracle.reviewed(number, shown["reverted"] | shown["overwritten"], before)

    def review_again(self):
        if self.pulls:
            number = self.random.choice(sorted(self.pulls))
            if not self.pulls[number].below:
                self.review(number, self.random.choice(self.pulls[number].reviews))

    def mergeable(self, number, files):
        pull = self.pulls[number]
        result = changed(files, pull.changes).values()
        untouched = all(files.get(file) == pull.started_from.get(file) for file in pull.changes)
        return untouched and len({entry.identity for entry in result}) == len(result)

    def merge(self, *numbers, by_person=True, weather=None):
        if not numbers:
            ready = [
                n for n, p in self.pulls.items() if not p.below and self.mergeable(n, self.main)
            ]
            numbers = [self.random.choice(ready) if ready else self.open()]
            self.random.choice([self.edit, self.put_back, self.nothing, self.nothing])()
        changes = {}
        for number in numbers:
            pull = self.pulls.pop(number)
            changes |= pull.changes
            self.oracle.merged(-number if pull.by_bot and not by_person else number)
        method = self.random.choice(["merge", "squash", "rebase"])
        self.landed(self.world.merge(numbers, method, by_person), changes, weather, numbers)

    def nothing(self):
        """Nothing happens."""

    def batch(self):
        """A merge queue lands two pull requests in one push. One may change no declaration."""
        first, second = self.open(), self.open(self.random.choice([None, {}]))
        if self.mergeable(second, changed(self.main, self.pulls[first].changes)):
            self.merge(*self.random.sample([first, second], 2))

    def stack(self):
        lower = self.open()
        upper = self.open(below=lower)
        self.random.choice([self.edit, self.nothing])()
        self.merge(lower, upper)

    def bot(self):
        if self.main:
            file = self.random.choice(sorted(self.main))
            number = self.open({file: replace(self.main[file], pip=self.word("bump"))}, by_bot=True)
            self.merge(number, by_person=self.random.random() < 0.3)

    def sync(self, race=None):
        """A sync pull request is opened. An edit may race it, and it may be merged at once."""
        if not (proposal := self.world.sync(self.inputs(), self.main)):
            return
        number, changes = proposal
        self.pulls[number] = Pull(changes, self.main, by_bot=True)
        if self.random.random() < 0.5:
            self.review(number, self.world.review_job(number))
        (race or self.random.choice([self.edit, self.put_back, self.nothing]))()
        self.merge(number, weather="calm" if race else None)

    def push(self, changes=None, weather=None):
        changes = changes or self.change(self.main)
        self.landed(self.world.push(changes), changes, weather)

    def landed(self, job, changes, weather, numbers=()):
        push = Push(job, self.main, changed(self.main, changes), tuple(numbers))
        self.main = push.after
        self.pushes.append(push)
        self.oracle.declared(filter(None, changes.values()))
        touched = [side.get(file) for side in (push.before, push.after) for file in changes]
        self.oracle.changed_on_branch({entry.identity for entry in touched if entry})
        if weather or self.random.random() < 0.7:  # else the run is lost, or comes late
            self.run(push, weather)

    def run_again(self):
        self.run(self.random.choice(self.pushes[-3:]))

    def run(self, push, weather=None):
        weather = weather or self.random.choice(WEATHER)
        whole = weather == "calm" and push.after == self.main
        awaiting = self.world.merged_pulls_awaiting_an_apply()
        self.judged(push.job, {}, weather, by="merge", base=push.before.values(), whole=whole)
        if whole and push is self.pushes[-1] and set(push.numbers) & set(awaiting):
            assert not self.world.merged_pulls_awaiting_an_apply(), "a comment is out of date"

    def manual(self):
        job = self.world.manual_job()
        self.judged(job, {"mode": "apply", "prune": True}, "calm", by="manual", whole=True)

    def staging(self):
        """A second deploy branch has its own project, and its own file in the same folder."""
        ((file, entry),) = self.added().items()
        job = self.world.push({file: replace(entry, project="staging")}, "staging")
        self.judged(job, {"branch": "staging", "prune": True}, "calm", by="other")

    def laptop(self, files=None):
        """Someone applies an unmerged change, or a checkout that is out of date."""
        if files is None:
            stale = self.random.choice(self.pushes[-3:]).after
            files = self.random.choice([stale, changed(self.main, self.change(self.main))])
        self.oracle.declared(files.values(), on_laptop=True)
        before = self.world.live()
        self.world.laptop(files)
        self.oracle.judge(before, self.world.live(), by="laptop")

    def inputs(self):
        return {"on_drift": self.on_drift, "on_remove": self.on_remove}

    def judged(self, job, inputs, weather, **how):
        before = self.world.live()
        self.world.run(job, self.inputs() | inputs, weather)
        self.oracle.judge(before, self.world.live(), tip=self.main.values(), **how)
        self.oracle.declared(self.main.values())
        self.drop_lone_duplicates()

    def drop_lone_duplicates(self):
        """Once its original is deleted, nothing tells a duplicate from a renamed original."""
        for copy, original in list(self.originals.items()):
            if not self.world.exists(original):
                self.world.delete(copy)
                del self.originals[copy]

    def converge(self):
        """Whatever happened, one forced apply makes the account match, and spares the foreign."""
        self.world.free_archived_names()
        self.drop_lone_duplicates()
        foreign = {id: x for id, x in self.world.live().items() if id in self.oracle.foreign}
        forced = {"mode": "apply", "prune": True, "overwrite": True, "max_removals": 99}
        assert self.world.run(self.world.manual_job(), self.inputs() | forced, "calm")
        live = self.world.live()
        assert {id: live.get(id) for id in foreign} == foreign
        by_name = {found.name: found for found in live.values()}
        for entry in self.main.values():
            assert [getattr(by_name[entry.name], f) for f in EDITABLE] == [
                getattr(entry, f) for f in EDITABLE
            ]
