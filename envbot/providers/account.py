"""This module finds an account's address and credential in a provider block and the variables."""

import ipaddress
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from envbot.core.problems import EnvbotError, Problem
from envbot.providers import PROVIDERS, Provider

_REFERENCE = re.compile(r"\$\{([^{}]+)\}")
_VISIBLE_ASCII = re.compile(r"[!-~]+")


@dataclass(frozen=True)
class Account:
    """An account is where environments live, and equal accounts hold the same ones.

    Only the provider's name and the credential's variable are safe to print.
    """

    provider: str
    address: str = field(repr=False)
    credential: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False, compare=False)
    secrets: tuple[str, ...] = field(repr=False, compare=False)
    credential_variable: str = field(compare=False)

    @property
    def loopback(self) -> bool:
        return _is_loopback(urlsplit(self.address).hostname or "")

    def hide_secrets(self, text: str) -> str:
        """Return the text with `***` for the credential and each other value of a variable."""
        for secret in sorted(self.secrets, key=len, reverse=True):
            text = text.replace(secret, "***")
        return text


def expand(text: str, env: Mapping[str, str]) -> str:
    """Return the text with each `${NAME}` filled in. Raise if one is unset or empty."""

    def value(reference: re.Match[str]) -> str:
        if found := env.get(reference[1], "").strip():
            return found
        raise EnvbotError(
            Problem(
                "missing-variable",
                f"The variable `{reference[1]}` is not set, or is empty.",
                "Set it; in a workflow, under the step's `env`.",
            )
        )

    return _REFERENCE.sub(value, text)


def resolve(provider: str, settings: Mapping[str, str], env: Mapping[str, str]) -> Account:
    """Return the account that a provider block opens. Only the keys needed are expanded."""
    api = PROVIDERS[provider]
    variable, credential = _credential(api, settings, env)
    secrets = [credential]

    def setting(key: str) -> str:
        """Return a key's expanded value, and keep its variables' values as secrets."""
        text = str(settings.get(key) or "")
        value = expand(text, env).strip()
        secrets.extend(env[name].strip() for name in _REFERENCE.findall(text))
        return value

    if address := env.get(api.address_variable, "").strip():
        _check_address(address, api.address_variable)
    elif api.address_key and (address := setting(api.address_key)):
        _check_address(address, f"providers.{provider}.{api.address_key}")
    else:
        address = api.default_address(setting("workspace_id"))
    headers = api.headers(setting)
    if api.key_header:
        headers[api.key_header] = credential
    else:
        headers["authorization"] = f"Bearer {credential}"
    _check_headers(headers, provider)
    return Account(
        provider=provider,
        address=address.rstrip("/"),
        credential=credential,
        headers=headers,
        secrets=tuple(dict.fromkeys(secrets)),
        credential_variable=variable,
    )


def written_address(provider: str, settings: Mapping[str, str]) -> str:
    """Return the address in a provider block as written, or an empty string if it has none."""
    key = PROVIDERS[provider].address_key
    if key is None:
        return ""
    return str(settings.get(key) or "")


def review_may_use(
    provider: str,
    settings: Mapping[str, str],
    base_settings: Iterable[Mapping[str, str]],
    env: Mapping[str, str],
) -> bool:
    """Return whether the address is one that the author of a pull request cannot have chosen."""
    api = PROVIDERS[provider]
    address = written_address(provider, settings)
    if not address or env.get(api.address_variable, "").strip():
        return True
    # Judged as written: a reference inside the host could expand to another host.
    if re.fullmatch(rf"https://(?:{api.own_hosts})(?::443)?(?:/.*)?", address, re.I | re.ASCII):
        return True
    # The runner fills GITHUB_* from the event, such as with the name of the author's branch.
    reference = _REFERENCE.fullmatch(address)
    if reference and not reference[1].upper().startswith("GITHUB_"):
        return True
    return any(address == written_address(provider, base) for base in base_settings)


def _credential(
    api: Provider, settings: Mapping[str, str], env: Mapping[str, str]
) -> tuple[str, str]:
    """Return the name of the variable that holds the credential, and its value."""
    names = api.credential_variables
    if written := settings.get("api_key"):
        reference = _REFERENCE.fullmatch(str(written).strip())
        if not reference:
            raise EnvbotError(
                Problem(
                    "bad-credential",
                    f"`providers.{api.traits.name}.api_key` is not a reference to a variable.",
                    f"Write `${{{names[0]}}}` there, and keep the key in that variable.",
                )
            )
        names = (reference[1],)
    for name in names:
        value = env.get(name, "").strip()
        if _VISIBLE_ASCII.fullmatch(value):
            return name, value
        if value:
            raise EnvbotError(
                Problem(
                    "bad-credential",
                    f"`{name}` holds a space, a line break or a character outside ASCII.",
                    "Store the key again, with nothing else in the value.",
                )
            )
    raise EnvbotError(
        Problem(
            "missing-credential",
            f"There is no credential for {api.traits.title}: `{names[0]}` is not set, or is empty.",
            f"Set `{names[0]}`; in a workflow, pass the secret under the step's `env`.",
        )
    )


def _check_headers(headers: Mapping[str, str], provider: str) -> None:
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise EnvbotError(
                Problem(
                    "bad-setting",
                    f"A value under `providers.{provider}` cannot be sent as the `{name}` header.",
                    "Use printable ASCII on one line.",
                )
            )


def _check_address(address: str, source: str) -> None:
    if not _is_usable(address):
        raise EnvbotError(
            Problem(
                "bad-address",
                f"`{source}` is not an address that envbot sends a credential to.",
                "Use `https://HOST/PATH`, with no user, query or fragment. "
                "Plain `http` is for loopback only.",
            )
        )


def _is_usable(address: str) -> bool:
    """Return whether a credential sent to this address goes safely to the host that it shows."""
    if not _VISIBLE_ASCII.fullmatch(address) or re.search(r"[?#\\]", address):
        return False
    try:
        url = urlsplit(address)
        host = url.hostname or ""
        host.encode("idna")  # as the resolver does; refuses an empty or overlong label
        if not host or url.port == 0 or "@" in url.netloc:
            return False
    except ValueError:
        return False
    return url.scheme == "https" or (url.scheme == "http" and _is_loopback(host))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
