import os
import signal
import subprocess
import sys

import pytest

from envbot.standins.server import Fault, Response
from tests.runs.world import described, failure, is_post, once

FAULTS = [failure(408), failure(429), failure(503), Fault.RESET, Fault.LOSE_REPLY]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_write_survives_a_fault_and_never_doubles(any_world, fault):
    world = any_world
    for environments in (described(build="a"), described(build="b"), {}):
        world.cloud.intercept = once(lambda request: request.method != "GET", fault)
        world.apply(environments, "--prune", "--on-remove", "delete")
        assert [each["description"] for each in world.cloud.environments.values()] == [
            each["description"] for each in environments.values()
        ]


def test_a_create_is_not_sent_again_while_its_outcome_cannot_be_looked_up(world):
    world.declare(described(build="a"))

    def intercept(request):
        if is_post(request):
            return Fault.LOSE_REPLY
        return failure(503) if world.cloud.writes else None

    world.cloud.intercept = intercept
    assert (world.cli("apply", "--yes").status, len(world.cloud.writes)) == (1, 1)


def test_retries_are_bounded_and_one_failure_stops_no_other(world):
    world.declare(described(bad="a", good="a"))
    world.cloud.intercept = lambda r: failure(500) if r.body and r.body["name"] == "bad" else None
    assert (world.cli("apply", "--yes").status, world.live()) == (1, {"good": "a"})
    assert len(world.cloud.writes) == 6


def test_a_reply_that_differs_is_a_failure_that_names_the_field(world):
    world.apply(described(build="a"))
    world.declare(described(build="b"))
    world.cloud.intercept = once(is_post, Response(200, world.cloud.named("build")))
    output = world.cli("apply", "--yes", "--format", "json")
    (result,) = output.json["environments"]
    assert (output.status, result["outcome"]) == (1, "failed")
    assert "`description`" in result["note"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stop_reports_what_was_done_and_the_next_run_converges(world, stop):
    environments = {f"env-{number}": {} for number in range(40)}
    world.declare(environments)
    command = [sys.executable, "-m", "envbot", "apply", "--yes", "--format", "json", world.file]
    world.cloud.intercept = once(is_post, lambda: os.kill(process.pid, stop))
    with subprocess.Popen(command, env=world.cloud.variables, stdout=subprocess.PIPE) as process:
        printed = process.stdout.read().decode()
    if stop != signal.SIGKILL:
        assert process.returncode == 1
        assert (
            0
            < printed.count('"applied"')
            == len(world.live())
            == 40 - printed.count('"not_run"')
            < 40
        )
    world.apply(environments)
    assert sorted(each["name"] for each in world.cloud.active()) == sorted(environments)


def test_a_reply_without_our_tags_is_a_failure(world):
    world.apply(described(build="a"))
    world.declare(described(build="b"))
    untagged = world.cloud.named("build") | {"description": "b", "metadata": {}}
    world.cloud.intercept = once(is_post, Response(200, untagged))
    (result,) = world.cli("apply", "--yes", "--format", "json").json["environments"]
    assert result["outcome"] == "failed"
    assert "`metadata.agents.envbot`" in result["note"]
