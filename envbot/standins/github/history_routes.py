"""These routes tell what was merged, by whom, and what it changed."""

from functools import partial

from envbot.standins.github import shapes
from envbot.standins.github.git import Item
from envbot.standins.github.hub import Hub, Json
from envbot.standins.github.replies import check, need, page
from envbot.standins.server import Request, Response


def list_commits(hub: Hub, request: Request) -> Response:
    """List the commits that changed a path, newest first, as `git log -- PATH` does."""
    start, path = hub.resolve(request.query["sha"]), request.query.get("path")
    need(start in hub.git.commits)
    reached, found = {start}, []
    for sha in reversed(hub.git.commits):
        if sha not in reached:
            continue
        parents = hub.git.commits[sha].parents
        content = _item_at(hub, sha, path)
        alike = [parent for parent in parents if path and _item_at(hub, parent, path) == content]
        reached.update(alike[:1] or parents)  # a merge that took one side hides the other
        if not alike and (parents or content or not path):
            found.append(sha)
    return page(hub, request, found, partial(shapes.commit, hub))


def pulls_of_commit(hub: Hub, request: Request, sha: str) -> Response:
    check(sha in hub.git.commits, f"No commit found for SHA: {sha}")
    found = [n for n, pull in hub.pulls.items() if sha in (*pull["introduced"], hub.head(n))]
    if hub.lookup_lag:
        hub.lookup_lag -= 1
        found = []
    return page(hub, request, found, partial(_listed_pull, hub))


def commits_of_pull(hub: Hub, request: Request, number: str) -> Response:
    need(int(number) in hub.pulls)
    own = hub.git.between(hub.pulls[int(number)]["base_sha"], hub.head(int(number)))
    return page(hub, request, own, partial(shapes.commit, hub))


def files_of_pull(hub: Hub, request: Request, number: str) -> Response:
    need(int(number) in hub.pulls)
    head = hub.head(int(number))
    old = hub.git.files(hub.git.merge_base(hub.pulls[int(number)]["base_sha"], head))
    new = hub.git.files(head)

    def shape(path: str) -> Json:
        status = "added" if path not in old else "modified" if path in new else "removed"
        return {
            "filename": path,
            "status": status,
            "sha": (new.get(path) or old[path])[1],
            **dict.fromkeys(("additions", "changes", "deletions"), 0),
            **dict.fromkeys(("blob_url", "contents_url", "raw_url"), hub.origin + request.path),
        }

    changed = sorted(path for path in old | new if old.get(path) != new.get(path))
    return page(hub, request, changed, shape)


def reviews_of_pull(hub: Hub, request: Request, number: str) -> Response:
    need(int(number) in hub.pulls)
    url = f"{shapes.api_url(hub)}/pulls/{number}"

    def shape(review: Json) -> Json:
        return {
            **{name: review[name] for name in ("id", "state", "commit_id")},
            "node_id": str(review["id"]),
            "user": shapes.user(hub, review["login"]),
            "body": "",
            "html_url": url,
            "pull_request_url": url,
            "_links": {"html": {"href": url}, "pull_request": {"href": url}},
            "author_association": "MEMBER",
        }

    return page(hub, request, hub.pulls[int(number)]["reviews"], shape)


def _listed_pull(hub: Hub, number: int) -> Json:
    """Return a pull request as a list shows it, which does not say who merged it."""
    return {name: value for name, value in shapes.pull(hub, number).items() if name != "merged_by"}


def _item_at(hub: Hub, commit: str, path: str | None) -> Item | None:
    item: Item | None = ("", hub.git.tree_of(commit))
    for name in path.split("/") if path else ():
        item = hub.git.trees.get(item[1], {}).get(name) if item else None
    return item
