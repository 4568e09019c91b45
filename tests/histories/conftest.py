import pytest

from tests.histories.release import running_release
from tests.runs.conftest import github_pause, make_world, servers  # noqa: F401


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    with running_release(tmp_path_factory.mktemp("release")) as run:
        yield run
