"""A drift check keeps one issue, which this module opens, edits and closes."""

from github.Issue import Issue

from envbot.github import markers
from envbot.github.api import Api, github_errors, none_on_status, retry_write

_KIND = "drift"
_WRITE = "issues: write"
_SWITCHED_OFF = (410,)


def header(api: Api, key: str) -> str:
    """Return everything that goes before the text."""
    return markers.marker(_KIND, key, api.event.run_url)


def put_issue(api: Api, key: str, title: str, text: str) -> str | None:
    """Open or edit the issue and return its address, or None where issues are switched off."""
    body = header(api, key) + text

    def attempt() -> str:
        with github_errors("write the drift issue", _WRITE):
            issue = _find(api, key)
            if issue is None:
                return api.repository.create_issue(title, body).html_url
            if issue.title != title or not markers.same(issue.body, body):
                issue.edit(title=title, body=body)
            return issue.html_url

    return none_on_status(_SWITCHED_OFF, lambda: retry_write(attempt))


def close_issue(api: Api, key: str, text: str) -> None:
    """Close the issue, if there is one. `text` replaces the report, which no longer holds."""

    def attempt() -> None:
        with github_errors("close the drift issue", _WRITE):
            if issue := _find(api, key):
                issue.edit(body=header(api, key) + text, state="closed", state_reason="completed")

    none_on_status(_SWITCHED_OFF, lambda: retry_write(attempt))


def _find(api: Api, key: str) -> Issue | None:
    """Return our open issue. Asking by creator spares a busy repository dozens of pages."""
    for issue in api.repository.get_issues(state="open", creator=api.viewer):
        if not markers.read(issue.body, _KIND, key):
            continue
        is_pull = issue.html_url.split("/")[-2] == "pull"  # `.pull_request` would cost a request
        if not is_pull and issue.user and issue.user.login == api.viewer:
            return issue
    return None
