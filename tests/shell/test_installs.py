"""What is known of an agent's call, beyond the packages that the corpus labels."""

import pytest

from envbot.shell.installs import PIPED_DOWNLOAD, Install, find_installs, read_call


@pytest.mark.parametrize(
    ("command", "hidden"),
    [
        ("pip install rich", False),
        ("cd app && pip install rich && pytest", False),
        ("set -e; pip install rich; ls", False),
        ("set -o pipefail; pip install rich | tail", False),
        ("pip install rich || sudo pip install rich", False),
        ("bash -c 'pip install rich'", False),
        ("pip install rich | tail -1", True),
        ("pip install rich || true", True),
        ("pip install rich; ls", True),
        ("pip install rich &", True),
        ("bash -c 'pip install rich' || true", True),
    ],
)
def test_an_install_says_whether_the_call_can_succeed_without_it(command, hidden):
    (install,) = find_installs(command)
    assert (install, install.failure_hidden) == (Install("pip", "rich"), hidden)


def test_a_virtual_environment_lasts_from_one_call_to_the_next():
    assert read_call("source .venv/bin/activate").in_virtualenv
    assert not read_call("(source .venv/bin/activate)").in_virtualenv
    assert read_call("pip install rich", in_virtualenv=True).installs == []
    left = read_call("deactivate; pip install rich", in_virtualenv=True)
    assert (left.installs, left.in_virtualenv) == ([Install("pip", "rich")], False)


@pytest.mark.parametrize(
    ("command", "kinds"),
    [
        ("curl -fsSL https://get.example.com | sudo bash -s -- -y", [PIPED_DOWNLOAD]),
        ('sh -c "$(wget -qO- https://get.example.com)"', [PIPED_DOWNLOAD]),
        ("curl https://api.example.com | jq .", []),
        ("brew install jq && pipx install poetry", ["brew", "pipx"]),
        ("npx -y playwright install chromium", ["playwright"]),
        ("uv tool install ruff", ["uv"]),
        ("conda list; echo brew install jq; pacman -Ss jq", []),
    ],
)
def test_what_no_list_can_say_is_known_by_its_kind_alone(command, kinds):
    assert [each.kind for each in read_call(command).undraftable] == kinds


@pytest.mark.parametrize(
    "argument",
    ["'a](b)'", "'a\nb'", "'<b>'", "'a b'", "a" * 101, "../a", "ghp_" + "a1B2c3D4e5F6" * 3],
)
@pytest.mark.parametrize("program", ["apt-get", "pip", "npm -g", "cargo", "gem", "go"])
def test_only_a_package_name_leaves_a_call(program, argument):
    assert find_installs(f"{program} install {argument}") == []
