"""A run's requests to GitHub do not grow with the repository, even without a checkout."""

from dataclasses import replace

import pytest

from tests.runs.world import described

MOST_REQUESTS = 15
MOST_FOR_FILES = 7
DECLARATIONS = 1_000
OTHER_FILES = 5_000
FOR_FILES = ("/git/trees/", "/git/blobs/", "/tarball/", "/_codeload/")


@pytest.fixture
def run(world):
    """Give a function that runs a job without a checkout, and holds it to the limits."""
    runner = replace(world.runner, checkout=False)

    def run(job, path):
        world.github.requests.clear()
        result = runner.run(job, path=path)
        assert result.status == 0, result.log
        requests = world.github.requests
        paths = [each.path for each in requests]
        assert len(requests) <= MOST_REQUESTS, paths
        assert sum(map(is_for_files, requests)) <= MOST_FOR_FILES, paths
        return result

    return run


def is_for_files(request):
    if request.path == "/graphql":
        return "Blob" in request.body["query"]
    return any(part in request.path for part in FOR_FILES)


def declarations(world, numbers, description):
    """Return files that all differ. Most declare no environment, which spares the provider."""
    files = {}
    for n in numbers:
        environments = described(**{f"env-{n}": description}) if n % 50 == 0 else {}
        files[f"envs/{n}.yaml"] = f"# {n} is {description}\n{world.text(environments)}"
    return files


def other_files():
    return {f"charts/{n // 50}/{n}.yaml": f"replicas: {n}\n" for n in range(OTHER_FILES)}


def review_and_merge(world, run, files, path):
    number = world.open(files=files)
    run(world.github.pull_request_event(number), path)
    world.github.merge(number, "squash")
    run(world.github.push_event(), path)


def test_a_thousand_declarations_among_five_thousand_other_files(world, run):
    hub = world.github
    hub.commit("main", declarations(world, range(DECLARATIONS), "old") | other_files())
    run(hub.push_event(), "envs")
    assert len(world.live()) == 20

    files = declarations(world, range(300), "new") | {"envs/950.yaml": None}
    review_and_merge(world, run, files, "envs")
    assert sorted(world.live().values()) == ["new"] * 6 + ["old"] * 13

    world.edit("env-50", "edited")
    assert run(hub.schedule_event(), "envs").outputs["has_drift"] == "true"


@pytest.mark.parametrize("referrer", [False, True])
def test_deleting_an_entry_searches_every_other_file_at_once(world, run, referrer):
    world.github.commit("main", world.files(described(a="a", b="b")) | other_files())
    run(world.github.push_event(), "agents.yaml")
    files = world.files(described(a="a"))
    if referrer:
        files["team/agents.yaml"] = world.text(
            {"x": {"environment_id": world.cloud.named("b")["id"]}}
        )
    review_and_merge(world, run, files, "agents.yaml")
    assert ("b" in world.live()) == referrer
