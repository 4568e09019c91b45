"""This module words refusals and pages as GitHub does."""

from collections.abc import Callable, Sequence
from typing import TypeVar
from urllib.parse import urlencode

from envbot.standins.github.hub import Hub, Json
from envbot.standins.server import Request, Response

T = TypeVar("T")

FORBIDDEN = "Resource not accessible by integration"


class Refusal(Exception):
    """A route raises this to answer with an error."""

    def __init__(self, status: int, message: str, detail: str | None = None) -> None:
        body: Json = {"message": message, "documentation_url": "https://docs.github.com/rest"}
        if detail:
            body["errors"] = [{"code": "custom", "message": detail}]
        self.response = Response(status, body | {"status": str(status)})


def need(found: object) -> None:
    """Answer 404 unless the thing was found."""
    if not found:
        raise Refusal(404, "Not Found")


def check(valid: object, detail: str) -> None:
    """Answer 422 unless the request is valid."""
    if not valid:
        raise Refusal(422, "Validation Failed", detail)


def page(hub: Hub, request: Request, items: Sequence[T], shape: Callable[[T], Json]) -> Response:
    """Return the page that was asked for, with a link to the next one."""
    size = min(int(request.query.get("per_page", 30)), 100)
    number = int(request.query.get("page", 1))
    headers = {}
    if number * size < len(items):
        query = urlencode(request.query | {"page": number + 1})
        headers["link"] = f'<{hub.origin}{request.path}?{query}>; rel="next"'
    shown = items[(number - 1) * size : number * size]
    return Response(200, [shape(item) for item in shown], headers)
