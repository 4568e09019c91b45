"""Untrusted text is bounded. Each text here is just past a bound, and harmless without it."""

import random

import pytest

from envbot.shell import grammar
from envbot.shell.commands import read_script
from envbot.shell.installs import read_call


@pytest.mark.parametrize(
    "text",
    [
        "a|" * 2_001 + "a",
        r"a\||" * 1_001 + "a",  # these look like `||`, and are pipes
        "#" * 131_073,
    ],
    ids=["pipes", "pipes after escaped ones", "length"],
)
def test_the_parser_never_gets_a_text_past_the_bounds(text, monkeypatch):
    monkeypatch.setattr(grammar, "Parser", lambda _: pytest.fail("The text was parsed."))
    script = read_script(text)
    assert (script.commands, script.cut_short) == ((), True)


def test_a_text_at_the_bounds_is_read():
    text = "a|" * 2_000 + "a\npip install rich\n"
    assert [each.name for each in read_call(text.ljust(131_072, "#")).installs] == ["rich"]


def test_pipes_that_a_variable_multiplies_are_counted_too():
    script = read_script(f"""p='{"a|" * 700}'; eval "$p $p $p a" """)
    assert script.cut_short
    assert [command.name for command in script.commands] == ["", "eval"]


@pytest.mark.parametrize(
    "text",
    [
        "( " * 40 + "a" + " )" * 40,
        "echo " + "$(echo " * 40 + ")" * 40,
        "sudo " * 20 + "a",
        "f0() { :; }\n" + "".join(f"f{n + 1}() {{ f{n}; f{n}; }}\n" for n in range(15)) + "f15",
        "echo " + "b" * 50_000 + " | { " + "xargs a; " * 100 + "}",
    ],
    ids=["subshells", "substitutions", "wrappers", "calls that double", "shared input"],
)
def test_reading_stops_where_it_gets_too_deep_or_too_long(text):
    script = read_script(f"first\n{text}\nlast")
    assert script.cut_short
    assert script.commands[0].name == "first"
    assert script.commands[-1].name != "last"


def test_a_text_that_the_scanner_reads_again_and_again_is_given_up(monkeypatch):
    monkeypatch.setattr(grammar, "_MOST_CHUNKS", 3)
    assert read_script("true\n" * 1_000).cut_short


def test_characters_outside_ascii_never_reach_the_parser():
    assert [each.name for each in read_call("echo 中\0\ud800; pip install é rich").installs] == [
        "rich"
    ]


def test_no_jumble_of_shell_fails_or_invents_a_package():
    pieces = r"""
        | || && ; & ( ) { } [[ ]] $( ${ ` " ' \ < > <<E <<-E <<< E # = x=1 $x "$@" if then fi for in
        do done case esac f() f sudo eval bash -c echo cat export pip install -g
    """.split()  # noqa: SIM905
    chance = random.Random(1)
    for _ in range(1_000):
        words = chance.choices(pieces, k=chance.randint(1, 14))
        text = "".join(word + chance.choice(["", " ", " ", "\n"]) for word in words)
        assert "install" in text or not read_call(text).installs, text


def test_a_mend_that_does_not_help_is_not_tried_for_ever():
    script = read_script("first\n3>&- 3>&- ( \n <b")
    assert (script.commands[0].name, script.cut_short) == ("first", False)


def test_xargs_gives_a_command_only_the_words_that_are_known():
    assert read_call("cat list | xargs pip install").installs == []
    assert read_call("echo a | xargs -I NAME pip install NAME").installs == []
