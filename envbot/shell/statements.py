"""This module groups a statement's commands as bash does.

The grammar hangs a redirection on all that stands before it, and puts what follows a
here-document's marker inside the here-document. So its grouping of `a && b 2>&1 | c` is wrong.
Here a statement is flattened into its commands and operators, and grouped again.
"""

from dataclasses import dataclass, field

from tree_sitter import Node

REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_JOINS = {"list", "pipeline", "redirected_statement", "negated_command"}


@dataclass
class Stage:
    """A stage is one command of a pipeline, simple or compound, with its redirections."""

    node: Node | None  # None where there are only redirections
    redirects: list[Node] = field(default_factory=list)


@dataclass
class Pipeline:
    """A pipeline is the stages between two of `&&` and `||`."""

    operator: str = ""  # the one before it
    negated: bool = False
    stages: list[Stage] = field(default_factory=list)


def split_statement(statement: Node) -> list[Pipeline]:
    """Return the pipelines of a statement, from left to right."""
    pipelines = [Pipeline()]
    waiting = [statement]
    while waiting:
        node = waiting.pop()
        kind = node.type
        stages = pipelines[-1].stages
        if kind in _JOINS:
            waiting += reversed(node.children)
        elif kind in ("&&", "||"):
            pipelines.append(Pipeline(kind))
        elif kind == "!":
            pipelines[-1].negated = True
        elif kind in REDIRECTS:
            if not stages:
                stages.append(Stage(None))
            inside, following = _split_redirect(node)
            stages[-1].redirects += [node, *inside]
            waiting += reversed(following)
        elif node.is_named and kind != "comment":
            stages.append(Stage(node))
    return pipelines


def _split_redirect(redirect: Node) -> tuple[list[Node], list[Node]]:
    """Return the redirections that follow a here-document's marker, and the rest of that line."""
    if redirect.type != "heredoc_redirect":
        return [], []
    following = [child for child in redirect.children if child.type == "pipeline"]
    if not following:
        following = redirect.children_by_field_name("operator")
    for node in redirect.children_by_field_name("right"):
        if node not in following:
            following.append(node)
    return redirect.children_by_field_name("redirect"), following
