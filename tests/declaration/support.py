from textwrap import dedent, indent

from envbot.declaration.document import LoadOptions
from envbot.declaration.parse import parse
from envbot.providers import TRAITS

CONTEXT = LoadOptions(TRAITS, "repo", None, None, "claude")


def project(entry, provider="qoder"):
    """A project file whose one entry, `build`, starts on line 4."""
    return (
        f"providers: {{{provider}: }}\nenvironments:\n  build:\n{indent(dedent(entry), '    ')}\n"
    )


def parsed(text, file="agents.yaml", context=CONTEXT):
    return parse(file, text.encode(), context)


def found(text):
    return [(problem.code, problem.line) for problem in parsed(text)[1]]
