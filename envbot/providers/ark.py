"""This module describes the API of Volcengine Ark."""

from collections.abc import Mapping
from typing import Any

from envbot.core.model import MANAGERS, Live, Spec
from envbot.core.traits import Traits
from envbot.providers.base import Body, Provider


class Ark(Provider):
    """An update on Ark keeps the parts of `config` that it omits, and an empty value clears."""

    traits = Traits(
        name="ark",
        title="Ark",
        managers=MANAGERS,
        script_bytes=65_536,
        self_hosted=True,
        name_length=64,
        name_pattern=r"[a-z0-9][a-z0-9._-]{2,63}",
        name_rule="3 to 64 of `a-z`, `0-9`, `.`, `_` and `-`, starting with a letter or digit",
        package_pattern=r"(?!\s*\Z)[^-\x00][^\x00]*",
        description_length=300,
        empty_metadata_value=False,
        rename=False,
        archive=False,
    )
    credential_variables = ("ARK_API_KEY",)
    address_variable = "ARK_BASE_URL"
    address = "https://ark.cn-beijing.volces.com/api/v3"
    own_hosts = r"ark\.cn-beijing\.volces\.com|ark\.ap-southeast\.bytepluses\.com"
    tombstone = ""
    not_found_code = "InvalidEnvironment.NotFound"

    def update_body(self, live: Live, spec: Spec, tags: Mapping[str, str]) -> Body:
        body = super().update_body(live, spec, tags)
        del body["name"]
        if live.spec.type == spec.type == "self_hosted":  # its config cannot be edited
            del body["config"]
        return body

    def update_config(self, live: Spec, spec: Spec) -> Body:
        return {"packages": {}, "setup_script": ""} | self.config(spec)

    def unmanaged_to_send(self, live: Live) -> Mapping[tuple[str, ...], Any]:
        # `env` and `tos` stay when omitted, so their values need not travel back.
        return {path: value for path, value in live.unmanaged.items() if len(path) > 1}

    def in_use(self, status: int, code: str) -> bool:
        return status == 400 and code == "InvalidAction"
