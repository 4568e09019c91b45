"""The writer writes one environment: it reads again, asks the gate again, and checks the reply."""

import uuid
from dataclasses import replace

from envbot.core import gate
from envbot.core.consent import Consent
from envbot.core.diff import differences
from envbot.core.model import STAMP_TAG, Entry, Live
from envbot.core.plan import Action, EnvironmentPlan, Note, Outcome
from envbot.core.stamp import tags_for
from envbot.pipeline.debug import problem_of
from envbot.pipeline.plan import LiveAccount, log_decision
from envbot.providers.errors import ProviderError


class Writer:
    """A retry repeats the whole step, so an edit made during the back-off is not overwritten."""

    def __init__(self, account: LiveAccount, item: EnvironmentPlan, consent: Consent) -> None:
        self._client, self._planner = account.client, account.planner
        self._item, self._consent = item, consent
        self._repository = account.planner.repository.id
        self._idempotency_key = str(uuid.uuid4())
        self._sent = False  # a write went out, and may have landed

    def write(self) -> EnvironmentPlan:
        try:
            return self._client.retrying(self._step)
        except Exception as error:  # even a bug must not lose the report of the other writes
            return self._failed("error", text=problem_of(error).text)

    def _step(self) -> EnvironmentPlan:
        item = self._item
        if item.live is None:
            assert item.entry
            return self._create(item.entry)
        live = self._client.get(item.live.id)
        if live is None or live.archived:
            if item.entry is None:
                return replace(item, outcome=Outcome.APPLIED)
            return self._failed("removed-meanwhile")
        if not self._sent and gate.restamped_meanwhile(item.live, live):
            return self._failed("restamped-meanwhile")
        if item.disposal == "keep":
            self._sent = True
            self._client.retag(live, {STAMP_TAG: None})
            return replace(item, outcome=Outcome.APPLIED)
        return self._settle(live)

    def _settle(self, live: Live) -> EnvironmentPlan:
        fresh = self._planner.compare(self._item, live)
        if fresh.action is Action.BLOCKED:
            return fresh
        if not fresh.writes:  # an earlier attempt landed, and only its reply was lost
            return replace(self._item, live=live, outcome=Outcome.APPLIED)
        fresh = gate.decide_step(fresh, self._consent)
        log_decision(fresh)
        if not fresh.permit:
            return fresh
        self._sent = True
        if fresh.entry is None:
            return self._remove(fresh, live)
        if not fresh.changes:
            reply = self._client.retag(live, tags_for(fresh.entry, self._repository, live))
            return self._checked(fresh, fresh.entry, reply)
        for spec in self._client.stages(live.spec, fresh.entry.spec):
            tags = tags_for(replace(fresh.entry, spec=spec), self._repository, live)
            live = self._client.update(live, spec, tags)
        return self._checked(fresh, fresh.entry, live)

    def _create(self, entry: Entry) -> EnvironmentPlan:
        if self._sent:
            for live in self._client.list():
                if live.spec.name == entry.name:
                    return self._settle(live)
        tags = tags_for(entry, self._repository)
        try:
            reply = self._client.create(entry.spec, tags, self._idempotency_key)
        except ProviderError as error:
            self._sent = self._sent or error.status != 429  # a 429 is known to have done nothing
            raise
        return self._checked(self._item, entry, reply)

    def _remove(self, item: EnvironmentPlan, live: Live) -> EnvironmentPlan:
        done = replace(item, outcome=Outcome.APPLIED)
        if item.disposal == "delete":
            try:
                self._client.delete(live.id)
                return done
            except ProviderError as error:
                if not (error.in_use and self._client.traits.archive):
                    raise
            done = replace(done, disposal="archive", notes=(Note("archived-instead"),))
        self._client.archive(live.id)
        return done

    def _checked(self, item: EnvironmentPlan, entry: Entry, reply: Live) -> EnvironmentPlan:
        wrong = [path for path, _, _ in differences(reply.spec, entry.spec)]
        tags = tags_for(entry, self._repository, reply)
        wrong += [f"metadata.{tag}" for tag in tags if reply.tags.get(tag) != tags[tag]]
        if wrong:
            return self._failed(
                "stored-otherwise", provider=self._client.traits.title, fields=wrong
            )
        return replace(item, live=reply, outcome=Outcome.APPLIED)

    def _failed(self, code: str, **details: object) -> EnvironmentPlan:
        return self._item.ended(Outcome.FAILED, code, **details)
