"""These routes read and write the repository's contents."""

import base64

from envbot.standins.github import shapes
from envbot.standins.github.git import FILE, FOLDER, SYMLINK, Item
from envbot.standins.github.hub import Hub, Json
from envbot.standins.github.replies import Refusal, check, need
from envbot.standins.server import Request, Response


def get_repository(hub: Hub, request: Request) -> Response:
    return Response(200, shapes.repository(hub))


def get_blob(hub: Hub, request: Request, sha: str) -> Response:
    need(sha in hub.git.blobs)
    data = hub.git.blobs[sha]
    content = {"content": base64.encodebytes(data).decode(), "encoding": "base64"}
    url = f"{shapes.api_url(hub)}/git/blobs/{sha}"
    return Response(200, {"sha": sha, "node_id": sha, "url": url, "size": len(data), **content})


def create_blob(hub: Hub, request: Request) -> Response:
    content, encoded = request.body["content"], request.body.get("encoding") == "base64"
    sha = hub.git.add_blob(base64.b64decode(content) if encoded else content.encode())
    return Response(201, {"sha": sha, "url": f"{shapes.api_url(hub)}/git/blobs/{sha}"})


def get_tree(hub: Hub, request: Request, name: str) -> Response:
    sha = hub.git.tree_of(hub.resolve(name))
    need(sha in hub.git.trees)
    return _tree(hub, 200, sha, recursive="recursive" in request.query)


def create_tree(hub: Hub, request: Request) -> Response:
    base = request.body.get("base_tree")
    check(base is None or base in hub.git.trees, "base_tree is not a valid tree")
    files = hub.git.files(base) if base else {}
    for entry in request.body["tree"]:
        check(entry["mode"] in (FILE, "100755", SYMLINK), "tree.mode is not valid")
        check(("sha" in entry) != ("content" in entry), "Give either tree.sha or tree.content")
        sha = entry.get("sha") or hub.git.add_blob(entry["content"].encode())
        check(sha in hub.git.blobs, "tree.sha is not a valid blob")
        check(not {"", ".", "..", ".git"} & set(entry["path"].split("/")), "tree.path is not valid")
        files[entry["path"]] = (entry["mode"], sha)
    return _tree(hub, 201, hub.git.add_tree(files), recursive=False)


def get_commit(hub: Hub, request: Request, sha: str) -> Response:
    need(sha in hub.git.commits)
    return Response(200, shapes.git_commit(hub, sha))


def create_commit(hub: Hub, request: Request) -> Response:
    tree, parents = request.body["tree"], tuple(request.body.get("parents", ()))
    check(tree in hub.git.trees, "Tree SHA does not exist")
    check(all(each in hub.git.commits for each in parents), "Parent SHA does not exist")
    sha = hub.add_commit(tree, parents, request.body["message"])
    return Response(201, shapes.git_commit(hub, sha))


def get_ref(hub: Hub, request: Request, branch: str) -> Response:
    need(branch in hub.branches)
    return Response(200, shapes.ref(hub, branch))


def create_ref(hub: Hub, request: Request) -> Response:
    branch = request.body["ref"].removeprefix("refs/heads/")
    check(branch != request.body["ref"], "The stand-in has branches only")
    check(request.body["sha"] in hub.git.commits, "Object does not exist")
    if branch in hub.branches:
        raise Refusal(422, "Reference already exists")
    hub.move(branch, request.body["sha"])
    return Response(201, shapes.ref(hub, branch))


def update_ref(hub: Hub, request: Request, branch: str) -> Response:
    sha = request.body["sha"]
    check(branch in hub.branches, "Reference does not exist")
    check(sha in hub.git.commits, "Object does not exist")
    if not request.body.get("force") and hub.tip(branch) not in hub.git.history(sha):
        raise Refusal(422, "Update is not a fast forward")
    hub.move(branch, sha)
    return Response(200, shapes.ref(hub, branch))


def compare(hub: Hub, request: Request, first: str, second: str) -> Response:
    base, head = hub.resolve(first), hub.resolve(second)
    need(base in hub.git.commits and head in hub.git.commits)
    ahead, behind = hub.git.between(base, head), hub.git.between(head, base)
    status = "identical"
    if ahead and behind:
        status = "diverged"
    elif ahead or behind:
        status = "ahead" if ahead else "behind"
    links = ("url", "html_url", "permalink_url", "diff_url", "patch_url")
    shown = ahead[: int(request.query.get("per_page", 250))]
    body = {
        **dict.fromkeys(links, hub.origin + request.path),
        "base_commit": shapes.commit(hub, base),
        "merge_base_commit": shapes.commit(hub, hub.git.merge_base(base, head)),
        "status": status,
        "ahead_by": len(ahead),
        "behind_by": len(behind),
        "total_commits": len(ahead),
        "commits": [shapes.commit(hub, sha) for sha in shown],
    }
    return Response(200, body)


def _tree_entry(hub: Hub, path: str, item: Item) -> Json:
    mode, sha = item
    entry = {"path": path, "mode": mode, "sha": sha}
    if mode == FOLDER:
        return entry | {"type": "tree"}
    return {**entry, "type": "blob", "size": len(hub.git.blobs[sha])}


def _tree(hub: Hub, status: int, sha: str, recursive: bool) -> Response:
    items = list(hub.git.walk(sha) if recursive else hub.git.trees[sha].items())
    entries = [_tree_entry(hub, path, item) for path, item in items[: hub.tree_limit]]
    url = f"{shapes.api_url(hub)}/git/trees/{sha}"
    truncated = len(entries) < len(items)
    return Response(status, {"sha": sha, "url": url, "tree": entries, "truncated": truncated})
