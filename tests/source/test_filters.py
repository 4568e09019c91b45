import pytest

from envbot.cli.starter import escape_pattern
from envbot.source.filters import passes


@pytest.mark.parametrize(
    ("pattern", "matched", "missed"),
    [
        ("envs/**", "envs/a/b.yaml", "envs2/a.yaml"),
        ("envs/*", "envs/a.yaml", "envs/a/b.yaml"),
        ("**.yaml", "a/b/c.yaml", "a/b/c.yml"),
        ("**/base.yaml", "base.yaml", "database.yaml"),
        ("a/**/b.yaml", "a/x/y/b.yaml", "a/xb.yaml"),
        ("*.ya?ml", "a.yml", "a.yxml"),
        ("v[0-9]+/a", "v12/a", "v/a"),
        (escape_pattern("c++/[a]*.yaml"), "c++/[a]*.yaml", "cc/ab.yaml"),
    ],
)
def test_a_pattern_matches_as_github_describes(pattern, matched, missed):
    assert passes([pattern], matched)
    assert not passes([pattern], missed)


def test_the_last_pattern_that_matches_decides():
    patterns = ["envs/**", "!envs/shared/**", "envs/shared/base.yaml"]
    assert passes(patterns, "envs/shared/base.yaml")
    assert not passes(patterns, "envs/shared/other.yaml")
