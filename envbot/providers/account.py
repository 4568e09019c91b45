"""From a provider block and the process's variables to an address and a credential."""

import ipaddress
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from envbot.core.problems import EnvbotError, Problem
from envbot.providers import PROVIDERS, Provider

_REFERENCE = re.compile(r"\$\{([^{}]+)\}")


@dataclass(frozen=True)
class Account:
    """Equal accounts hold the same environments. Only the provider's name is safe to print."""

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
    """`settings` is the provider's block as written. Only the keys needed are expanded."""
    api = PROVIDERS[provider]
    variable, credential = _credential(api, settings, env)
    secrets = [credential]

    def setting(key: str) -> str:
        text = str(settings.get(key) or "")
        value = expand(text, env).strip()
        secrets.extend(env[name].strip() for name in _REFERENCE.findall(text))
        return value

    if address := env.get(api.address_variable, "").strip():
        _check_address(address, api.address_variable)
    elif api.address_key and (address := setting(api.address_key)):
        _check_address(address, f"providers.{provider}.{api.address_key}")
    else:
        address = api.default_address(setting)
    headers = api.headers(credential, setting)
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise EnvbotError(
                Problem(
                    "bad-setting",
                    f"A value under `providers.{provider}` cannot be sent as the `{name}` header.",
                    "Use printable ASCII on one line.",
                )
            )
    unique = tuple(dict.fromkeys(secrets))
    return Account(provider, address.rstrip("/"), credential, headers, unique, variable)


def written_address(provider: str, settings: Mapping[str, str]) -> str:
    """The address in the provider's block, unexpanded; "" if it gives none."""
    key = PROVIDERS[provider].address_key
    return str(settings.get(key) or "") if key else ""


def review_may_use(
    provider: str,
    settings: Mapping[str, str],
    base_settings: Iterable[Mapping[str, str]],
    env: Mapping[str, str],
) -> bool:
    """Whether the address is one that the author of a pull request cannot have chosen."""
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
    """The variable that holds the credential, and its value."""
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
        if re.fullmatch(r"[!-~]+", value):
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
    if not re.fullmatch(r"[!-~]+", address) or re.search(r"[?#\\]", address):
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
