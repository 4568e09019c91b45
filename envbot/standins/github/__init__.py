"""This stand-in for GitHub has one repository, the API that envbot uses, and workflow events."""

from envbot.standins.github import events, routes
from envbot.standins.github.events import Job
from envbot.standins.github.git import Conflict
from envbot.standins.github.hub import MAIN, Hub, Method, Symlink
from envbot.standins.server import Request, Response, StandIn

__all__ = ["Conflict", "GitHubStandIn", "Job", "Symlink"]


class GitHubStandIn(StandIn, Hub):
    """This serves the API and makes events. `Hub` has the settings, and what people do."""

    def __init__(self) -> None:
        super().__init__()
        self.reset()

    def reset(self) -> None:
        """Go back to an empty repository and the default settings, on the same port."""
        with self.lock:
            Hub.__init__(self)
            self.requests.clear()
            self.intercept = None
            self.latency = 0.0

    def handle(self, request: Request) -> Response:
        return routes.serve(self, request)

    def pull_request_event(self, number: int, name: str = "pull_request") -> Job:
        return events.pull_request(self, number, name)

    def change_base_event(self, number: int, base: str, name: str = "pull_request") -> Job:
        """Change a pull request's base, and return the `edited` event."""
        return events.change_base(self, number, base, name)

    def merge_group_event(self, *numbers: int, method: Method = "merge") -> Job:
        """Queue these pull requests, and return the last one's event. The branch does not move.

        As on GitHub, `base_sha` is the commit of the entry ahead, or the tip for the first.
        """
        return events.merge_group(self, numbers, method)

    def push_event(self, branch: str = MAIN) -> Job:
        """Return the event of the latest push to the branch."""
        return events.push(self, branch)

    def schedule_event(self) -> Job:
        return events.schedule(self)

    def dispatch_event(self, branch: str = MAIN) -> Job:
        return events.dispatch(self, branch)
