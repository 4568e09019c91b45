"""These are the codes that a rule can deny. A test holds them to the source and the manual."""

RISKS = (
    "removal",
    "live-edit-reverted",
    "adoption",
    "network-opened",
    "network-widened",
    "new-id",
    "account-changed",
    "settings-changed",
    "in-use",
)

# The warnings that are about an environment, by what it takes to find them.
FILE_WARNINGS = (
    "ignored-setting",
    "odd-package",
    "packages-need-network",
    "secret-in-field",
    "tracked-by-ant",
    "unknown-section",
    "variable-not-expanded",
)
SCRIPT_WARNINGS = (
    "script-cr",
    "script-host-not-allowed",
    "script-is-path",
    "script-near-limit",
    "script-open-heredoc",
    "script-pipe-to-shell",
    "script-possible-secret",
    "shellcheck",
)
PACKAGE_FINDINGS = (
    "package-deprecated",
    "package-malicious",
    "package-not-found",
    "package-vulnerable",
)
USAGE_WARNINGS: tuple[str, ...] = ()

DENIABLE = (*RISKS, *FILE_WARNINGS, *SCRIPT_WARNINGS, *PACKAGE_FINDINGS, *USAGE_WARNINGS)
