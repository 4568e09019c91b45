from dataclasses import replace

import pytest

from envbot.declaration.load import load
from envbot.source.git import merge_preview
from envbot.source.tree import Folder
from tests.declaration.support import CONTEXT, project, snapshot
from tests.source.support import commit, write

OTHER = {
    "workflow": "name: CI\non: push\njobs: {a: {environment: prod}}",
    "helmfile": "environments:\n  prod: {values: [a.yaml]}\nreleases: []",
    "conda": "name: lab\nchannels: [x]\ndependencies: [y]",
    "compose": "version: '3'\nservices: {a: {environment: [X=1]}}",
    "kubernetes": "apiVersion: v1\nkind: A\nconfig: {type: cloud}\n---\nkind: B",
    "helm": "name: {{ .Name }}\nconfig:\n{{- toYaml .Values | nindent 2 }}",
    "cloudformation": "Resources: {A: {Environment: !Ref B}}",
    "agent": "name: helper\nmodel: m\nenvironment: dev",
    "proxy": "providers: {docker: {}}",
    "list": "- config: x",
    "empty": "",
}
MISTAKEN = {
    "tab": project("config:\n\ttype: cloud"),
    "typo": "enviroments: {a: {config: {type: cloud}}}",
    "typo in a single file": "name: a\nconfg: {type: cloud}",
    "letter case": "Name: a\nConfig: {Type: Cloud}",
    "list of entries": "environments:\n- config: {type: cloud}",
    "blank name": "name:\nconfig: {type: cloud}",
    "duplicate": "name: a\nname: b\nconfig: {type: cloud}",
    "documents": "name: a\nconfig: {type: cloud}\n---\nname: b",
    "json": '{"name": "a", "config": {"type": "cloud"}',
}


def single(name):
    return f"name: {name}\nconfig: {{type: cloud}}\n"


@pytest.fixture(params=["folder", "commit"])
def loaded(request, tmp_path):
    """Both kinds of tree must behave alike."""

    def run(*paths):
        if request.param == "folder":
            return load(Folder(tmp_path), paths, CONTEXT)
        commit(tmp_path)
        return load(merge_preview(tmp_path, "HEAD")[1], paths, CONTEXT)

    return run


def test_other_yaml_is_passed_over_in_a_folder(tmp_path, loaded):
    write(tmp_path, {f"{name}.yaml": text for name, text in OTHER.items()})
    write(tmp_path, {"a/dev.YML": single("a"), "node_modules/b.yaml": single("b"), "c.txt": ""})
    result = loaded(".")
    assert (list(result.documents), result.problems) == (["a/dev.YML"], ())
    assert result.passed_over == {f"{name}.yaml" for name in OTHER}


@pytest.mark.parametrize("text", OTHER.values(), ids=OTHER)
def test_other_yaml_is_an_error_when_it_is_named(tmp_path, text):
    write(tmp_path, {"a.yaml": text})
    result = load(Folder(tmp_path), ["a.yaml"], CONTEXT)
    assert (result.broken, result.unmatched) == ({"a.yaml"}, ())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", MISTAKEN.values(), ids=MISTAKEN)
def test_a_mistaken_declaration_is_not_taken_for_other_yaml(tmp_path, text, encoding):
    (tmp_path / "a.yaml").write_text(text, encoding)
    result = load(Folder(tmp_path), ["."], CONTEXT)
    assert (result.broken, result.entries) == ({"a.yaml"}, ())
    assert result.problems[0].file == "a.yaml"


def test_overlapping_paths_read_a_file_once_and_idle_ones_are_listed(tmp_path, loaded):
    write(tmp_path, {"a/b/c.yaml": single("c"), "ci/x.yaml": OTHER["workflow"]})
    result = loaded("a/", "./a/b/c.yaml", "**/c.yaml", "ci", "gone.yaml", "x" * 300)
    assert [entry.name for entry in result.entries] == ["c"]
    assert result.unmatched[:2] == ("ci", "gone.yaml")


def test_one_name_twice_on_a_provider_is_an_error_across_files(tmp_path, loaded):
    external = project("environment_id: env_1", "claude")
    write(tmp_path, {"a.yaml": single("build"), "b.yaml": project("", "claude: , qoder")})
    write(tmp_path, {"c.yaml": external})
    assert [(p.code, p.file, p.line) for p in loaded(".").problems] == [
        ("duplicate-name", "b.yaml", 3)
    ]


def test_links_inside_are_followed_and_do_not_double_a_file(tmp_path, loaded):
    write(tmp_path, {"real/a.yaml": single("a"), "other/b.yaml": single("b")})
    links = {"link.yaml": "real/a.yaml", "via": "other", "loop.yaml": "loop.yaml", "no.yaml": "x"}
    for link, target in links.items():
        (tmp_path / link).symlink_to(target)
    result = loaded("*.yaml", "real", "via")
    assert (list(result.documents), result.problems) == (["real/a.yaml", "via/b.yaml"], ())


@pytest.mark.parametrize("path", ["out.yaml", "."])
@pytest.mark.parametrize("absolute", [False, True])
def test_a_link_that_leaves_a_commit_is_refused(tmp_path, tmp_path_factory, path, absolute):
    outside = tmp_path_factory.mktemp("outside")
    write(outside, {"a.yaml": single("a")})
    (tmp_path / "out.yaml").symlink_to(f"{outside if absolute else '../' + outside.name}/a.yaml")
    commit(tmp_path)
    result = load(merge_preview(tmp_path, "HEAD")[1], [path], CONTEXT)
    assert ([p.code for p in result.problems], result.broken) == (["symlink-outside"], {"out.yaml"})
    assert len(load(Folder(tmp_path), [path], CONTEXT).entries) == 1


def test_only_files_whose_bytes_differ_are_parsed_again():
    same = {"same.yaml": single("a"), "broken.yaml": MISTAKEN["typo"], "ci.yaml": OTHER["conda"]}
    head_tree = snapshot(same | {"edited.yaml": single("b"), "new.yaml": single("n")})
    base_tree = snapshot(same | {"edited.yaml": single("a"), "old.yaml": single("n")})
    head = load(head_tree, ["."], CONTEXT)
    base = load(base_tree, ["."], CONTEXT, reuse=head)
    assert base == load(base_tree, ["."], CONTEXT)
    assert base.documents["same.yaml"] is head.documents["same.yaml"]
    assert [each.file for each in head.differing_from(base)] == ["edited.yaml", "new.yaml"]
    assert [each.file for each in base.differing_from(head)] == ["edited.yaml", "old.yaml"]


def test_a_result_is_not_reused_under_other_options_or_for_a_file_now_named():
    tree = snapshot({"a.yaml": single("a"), "ci.yaml": OTHER["workflow"]})
    first = load(tree, ["."], CONTEXT)
    [entry] = load(tree, ["."], replace(CONTEXT, project="other"), reuse=first).entries
    assert entry.project == "other"
    assert load(tree, ["ci.yaml"], CONTEXT, reuse=first).broken == {"ci.yaml"}
