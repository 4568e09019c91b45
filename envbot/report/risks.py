"""This module words the risks of a report. Names stand in backticks."""

from envbot.core.model import ALLOW_MCP_SERVERS, ALLOW_PACKAGE_MANAGERS
from envbot.core.plan import EnvironmentPlan, Outcome, Risk
from envbot.core.report import Report
from envbot.core.risks import find_risks
from envbot.report.wording import VOICES, join_with_and, title

_REMOVALS = {
    "archive": "archives {}",
    "delete": "deletes {} for good",
    "keep": "stops managing {}, which stays live",
}
_OPENED_BY_FLAG = {ALLOW_PACKAGE_MANAGERS: "package registries", ALLOW_MCP_SERVERS: "MCP servers"}


def risk_sentences(report: Report) -> list[str]:
    several_providers = len({item.provider for item in report.items}) > 1
    sentences = []
    for risk in find_risks(report):
        if risk.item is None:
            sentences.append(_about_file(risk))
            continue
        actor = VOICES[report.kind].risk_actor
        if risk.item.outcome is Outcome.HELD and not report.rules.reports_edits:
            actor = "Once its hold is lifted, applying"
        name = title(risk.item, several_providers)
        sentences.append(f"{actor} {_deed(risk, risk.item, name)}.")
    return sentences


def _about_file(risk: Risk) -> str:
    file, provider = risk.details["file"], risk.details["provider"]
    if risk.code == "provider-dropped":
        return f"`{file}` drops `{provider}`: its environments there stay, unmanaged."
    if risk.code == "address-changed":
        address = _setting(risk.details["address"])
        return f"`{file}` changes the address of `{provider}` to {address}."
    return _about_workspace(risk)


def _about_workspace(risk: Risk) -> str:
    file, provider = risk.details["file"], risk.details["provider"]
    old, new = risk.details["old_workspace"], risk.details["workspace"]
    cause = f"`{file}` changes the workspace of `{provider}` to {_setting(new)}."
    if risk.code == "workspace-left":
        cause = f"Entries move to `{file}`, whose workspace on `{provider}` is {_setting(new)}."
    names = join_with_and([f"`{name}`" for name in risk.details["names"]])
    if not names:
        return cause
    # The default or a variable may stand for the very workspace that the other side spells out.
    is_certain = all(workspace and "${" not in workspace for workspace in (old, new))
    start = "The" if is_certain else "Unless that is the same workspace as before, the"
    return (
        f"{cause} {start} merge creates the environments anew there, with new ids, and leaves "
        f"the old ones live: {names}."
    )


def _setting(value: str) -> str:
    return f"`{value}`" if value else "the default"


def _deed(risk: Risk, item: EnvironmentPlan, name: str) -> str:
    """Return the rest of a sentence that starts with who does it."""
    match risk.code:
        case "removal":
            edited = " (it has live edits)" if item.edited_outside else ""
            return _REMOVALS[item.disposal or "archive"].format(name) + edited
        case "adoption" if item.written:
            return f"adopts {name} and overwrites settings that were made by hand"
        case "adoption":
            return f"adopts {name}, which is self-hosted"
        case "new-id":
            return f"gives {name} a new id, and whatever refers to the old one must be updated"
        case "live-edit-reverted":
            return f"reverts a live edit to {name}"
        case "network-opened":
            return f"opens the network of {name} to every host"
    hosts = risk.details["hosts"]
    reach = [_OPENED_BY_FLAG[flag] for flag in risk.details["flags"]]
    reach += [f"every host matching `{host}`" for host in hosts if "*" in host]
    reach += [f"`{host}`" for host in hosts if "*" not in host]
    return f"lets {name} reach {join_with_and(reach)}"
