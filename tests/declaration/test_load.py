import subprocess

import pytest

from envbot.core.problems import EnvbotError, Problem
from envbot.declaration.load import load
from envbot.source.git import find_root, merge_preview, repository_name
from envbot.source.paths import covers, folders
from envbot.source.tree import Folder, Snapshot
from tests.declaration.support import CONTEXT, project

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
    "no name": "config: {type: cloud}",
    "duplicate": "name: a\nname: b\nconfig: {type: cloud}",
    "documents": "name: a\nconfig: {type: cloud}\n---\nname: b",
    "json": '{"name": "a", "config": {"type": "cloud"}',
}


def single(name):
    return f"name: {name}\nconfig: {{type: cloud}}\n"


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)


def git(root, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    options = [*identity, "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *options, *arguments], cwd=root, check=True, capture_output=True)


def commit(root):
    git(root, "init", "-b", "main")
    git(root, "add", "-f", ".")
    git(root, "commit", "-m", "change")


@pytest.fixture(params=["folder", "commit"])
def loaded(request, tmp_path):
    """Both kinds of tree must behave alike."""

    def run(*paths):
        if request.param == "folder":
            return load(Folder(tmp_path, confined=True), paths, CONTEXT)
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
def test_a_link_that_leaves_is_refused(tmp_path, tmp_path_factory, loaded, path, absolute):
    outside = tmp_path_factory.mktemp("outside")
    write(outside, {"a.yaml": single("a")})
    (tmp_path / "out.yaml").symlink_to(f"{outside if absolute else '../' + outside.name}/a.yaml")
    result = loaded(path)
    assert ([p.code for p in result.problems], result.broken) == (["symlink-outside"], {"out.yaml"})
    assert len(load(Folder(tmp_path), [path], CONTEXT).entries) == 1


@pytest.mark.parametrize(
    ("path", "file", "covered"),
    [
        (".", "a/b.yaml", True),
        ("a", "ab/c.yaml", False),
        ("a", "a/.venv/c.yaml", False),
        ("a/.venv", "a/.venv/c.yaml", True),
        ("a.json", "a.json", True),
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


def test_a_snapshot_fetches_only_what_the_checkout_has_changed(tmp_path):
    write(tmp_path, {"same.yaml": "one", "edited.yaml": "two"})
    commit(tmp_path)
    write(tmp_path, {"edited.yaml": "three"})
    tree = Snapshot(merge_preview(tmp_path, "HEAD")[1].entries, lambda sha: b"fetched", tmp_path)
    assert [tree.read(f"{n}.yaml") for n in ("same", "edited", "no")] == [b"one", b"fetched", None]


def test_a_failed_download_is_never_a_missing_file():
    def fail(sha):
        raise EnvbotError(Problem("git-failed", "No answer."))

    with pytest.raises(EnvbotError, match="No answer"):
        load(Snapshot({"a.yaml": ("100644", "0")}, fail), ["."], CONTEXT)


def test_a_base_is_its_tip_and_the_working_files_must_merge_into_it(tmp_path):
    write(tmp_path, {"a.yaml": "fork"})
    commit(tmp_path)
    git(tmp_path, "branch", "topic")
    write(tmp_path, {"a.yaml": "later"})
    commit(tmp_path)
    git(tmp_path, "switch", "topic")
    write(tmp_path, {"a.yaml": "mine"})
    merged, base = merge_preview(tmp_path, "main")
    assert base.read("a.yaml") == b"later"
    with pytest.raises(EnvbotError, match="conflicts"):
        merged.read("a.yaml")
    for ref in ("nowhere", "--all"):
        with pytest.raises(EnvbotError, match="knows no commit"):
            merge_preview(tmp_path, ref)


def test_the_root_and_the_repository_s_name(tmp_path, monkeypatch):
    write(tmp_path, {"a/b.yaml": ""})
    commit(tmp_path)
    assert find_root(tmp_path / "a/b.yaml") == tmp_path.resolve()
    assert repository_name(tmp_path, {}) == tmp_path.name
    monkeypatch.setattr("os.path.ismount", lambda path: True)
    assert repository_name(tmp_path, {}) == ""
    git(tmp_path, "remote", "add", "origin", "git@example.com:team/shop.git")
    assert repository_name(tmp_path, {}) == "shop"
    assert repository_name(tmp_path, {"GITHUB_REPOSITORY": "team/store"}) == "store"
