"""This module stands in for Ark."""

from collections.abc import Mapping

from envbot.standins import rules
from envbot.standins.base import ProviderStandIn
from envbot.standins.rules import Json, Refusal, fields, nullable, one_of, require, text
from envbot.standins.server import Request

_CODES = {
    400: "InvalidParameter",
    401: "AuthenticationError",
    404: "InvalidEnvironment.NotFound",
    409: "ResourceConflict",
}
_FIELDS = {
    "name": text(pattern=r"^[a-z0-9][a-z0-9._-]{2,63}\Z"),
    "description": nullable(text(300)),
    "metadata": rules.metadata(text(512)),
    "config": fields(
        "type",
        type=one_of("cloud", "self_hosted"),
        networking=nullable(fields("type", type=one_of("unrestricted"))),
        packages=nullable(
            fields(
                type=one_of("packages"),
                **rules.lists(rules.EVERY_MANAGER, pattern=r"^(?!-)(?=\s*\S)[^\x00]*\Z"),
            )
        ),
        setup_script=nullable(text()),
        env=nullable({"type": "object", "maxProperties": 64, "additionalProperties": text()}),
        tos=nullable(fields("bucket", bucket=text(), prefix=text())),
    ),
}


class ArkStandIn(ProviderStandIn):
    """Its replies leave out whatever is not set, and it cannot archive."""

    name = "ark"
    credential_variable = "ARK_API_KEY"
    address_variable = "ARK_BASE_URL"
    base_path = "/api/v3"
    id_prefix = "env-"
    archives = False
    blank: Mapping[str, object] = {}
    create_shape = fields("name", "config", **_FIELDS)
    update_shape = fields(**_FIELDS)

    def error_body(self, refusal: Refusal) -> Json:
        code = refusal.code or _CODES[refusal.status]
        kind = "BadRequest" if refusal.status == 400 else code
        return {"error": {"code": code, "message": refusal.message, "param": "", "type": kind}}

    def in_use_refusal(self) -> Refusal:
        return Refusal(400, "A session is idle or running.", "InvalidAction")

    def updated(self, old: Json, body: Json) -> Json:
        require(body.get("name", old["name"]) == old["name"], "name: fixed.", 409, "Conflict")
        sent = rules.without_nulls(body.get("config", {}))
        if old["config"]["type"] == "self_hosted":
            require(not sent, "config: cannot be edited for self_hosted.")
        metadata = rules.patched(old, body, deletes=("",))
        new = (
            old | rules.without_nulls(body) | {"config": old["config"] | sent, "metadata": metadata}
        )
        return rules.without_empties(new)

    def check(self, environment: Json, request: Request) -> None:
        config = environment["config"]
        if "config" in request.body and config["type"] == "self_hosted":
            require(rules.without_empties(config).keys() == {"type"}, "config: type only.")
        elif config["type"] == "cloud":
            require(config.get("networking"), "config.networking: required for cloud.")

    def filled(self, config: Json) -> Json:
        packages = rules.without_empties(config.get("packages") or {})
        config = {"networking": {"type": "unrestricted"}} | config | {"packages": packages}
        return rules.without_empties(config)

    def page_body(self, data: list[Json], next_page: str | None) -> Json:
        return rules.without_nulls({"data": data, "next_page": next_page})
