"""What the providers' APIs share. Each provider overrides where it differs; none does I/O."""

from collections.abc import Callable, Mapping
from typing import Any

from envbot.core.model import Live, Spec
from envbot.core.traits import Traits

Body = dict[str, Any]
# Gives the expanded value of a key in the file's provider block, or "" if it is not there.
Setting = Callable[[str], str]


class Provider:
    traits: Traits
    credential_variables: tuple[str, ...]
    address_variable: str
    address_key: str | None = None  # the key of the provider block that holds an address
    address: str  # the default
    own_hosts: str  # a pattern for the whole host name
    path = "/environments"
    page_size = 100
    tombstone: str | None = None  # the metadata value that deletes a key
    not_found_code = "not_found_error"  # the error's code when there is no such environment

    @property
    def address_advice(self) -> str:
        return f"Check the provider's address, in the file or in `{self.address_variable}`."

    def default_address(self, setting: Setting) -> str:
        return self.address

    def headers(self, credential: str, setting: Setting) -> dict[str, str]:
        return {"authorization": f"Bearer {credential}"}

    def write_headers(self, body: Body, idempotency_key: str | None) -> dict[str, str]:
        return {}

    def create_body(self, spec: Spec, tags: Mapping[str, str]) -> Body:
        body = {
            "name": spec.name,
            "description": spec.description,
            "scope": spec.scope,
            "config": self.config(spec),
            "metadata": {**spec.metadata, **tags},
        }
        return {key: value for key, value in body.items() if value}

    def update_body(self, live: Live, spec: Spec, tags: Mapping[str, str]) -> Body:
        gone = dict.fromkeys(key for key in live.spec.metadata if key not in spec.metadata)
        body = {
            "name": spec.name,
            "description": spec.description,
            "config": _carrying(self.replacement(live.spec, spec), self.carried(live)),
            "metadata": self.metadata(live, {**gone, **spec.metadata, **tags}),
        }
        return body | {"scope": spec.scope} if spec.scope else body

    def retag_body(self, live: Live, tags: Mapping[str, str | None]) -> Body:
        return {"metadata": self.metadata(live, tags)}

    def archive_body(self) -> Body | None:
        return None

    def config(self, spec: Spec) -> Body:
        """The config of a new environment. Networking is always stated: defaults differ."""
        config: Body = {"type": spec.type}
        if spec.type != "self_hosted":
            config["networking"] = _networking(spec)
            if spec.packages:
                config["packages"] = {name: list(each) for name, each in spec.packages.items()}
        if spec.setup_script is not None:
            config["setup_script"] = spec.setup_script
        return config

    def replacement(self, live: Spec, spec: Spec) -> Body:
        """The config that turns `live` into `spec` under this provider's update rules."""
        return self.config(spec)

    def carried(self, live: Live) -> Mapping[tuple[str, ...], Any]:
        """The unmanaged config that an update has to send back."""
        return live.unmanaged

    def metadata(self, live: Live, changes: Mapping[str, str | None]) -> Body:
        """The `metadata` of an update that makes `changes`, where None removes a key."""
        return {key: self.tombstone if value is None else value for key, value in changes.items()}

    def stages(self, live: Spec, wanted: Spec) -> list[Spec]:
        """The states to write, in order, to get from `live` to `wanted`."""
        return [wanted]

    def in_use(self, status: int, code: str) -> bool:
        """Whether a delete was refused because sessions use the environment."""
        return status == 409

    def every_list(self, spec: Spec) -> Body:
        """Packages with the empty lists spelled out, for APIs that may keep an omitted one."""
        return {name: list(spec.packages.get(name, ())) for name in self.traits.managers}


def _networking(spec: Spec) -> Body:
    if spec.network == "unrestricted":
        return {"type": spec.network}
    return {
        "type": spec.network,
        "allowed_hosts": list(spec.allowed_hosts),
        "allow_package_managers": spec.allow_package_managers,
        "allow_mcp_servers": spec.allow_mcp_servers,
    }


def _carrying(config: Body, unmanaged: Mapping[tuple[str, ...], Any]) -> Body:
    """Even where the new type has no place for it: a refusal is better than a silent loss."""
    for (*parents, key), value in unmanaged.items():
        section = config
        for parent in parents:
            section = section.setdefault(parent, {})
        section[key] = value
    return config
