import pytest

from envbot.source.paths import covers, folders


@pytest.mark.parametrize(
    ("path", "file", "covered"),
    [
        (".", "a/b.yaml", True),
        ("a", "ab/c.yaml", False),
        ("a", "a/.venv/c.yaml", False),
        ("a/.venv", "a/.venv/c.yaml", True),
        ("a.json", "a.json", True),
        (".", "a/b.markdown", True),
        (".", "dist/a.yaml", True),
        (".", "dist/a.json", False),
        (".a", ".a/b.md", True),
        ("*.yaml", "a/b.yaml", False),
        ("**/b.yaml", "b.yaml", True),
        ("a/**/*.yaml", "a/b/c/d.yaml", True),
        ("teams/*", "teams/shop/agents.yaml", True),
        ("[id]", "[id]/a.yaml", True),
    ],
)
def test_what_a_path_covers(path, file, covered):
    assert covers([path], file) is covered


def test_folders_are_the_fixed_starts_of_paths():
    assert folders(["a/b/*/c.yaml", "**/x.yaml", "d/", "."]) == ["a/b", ".", "d"]
