"""Usage says who would notice a change to an environment."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Usage:
    """This is all that envbot keeps of an environment's sessions: counts, and agents' names."""

    days: int  # how far back the sessions are counted
    agents: tuple[str, ...] = ()
    sessions: int = 0
    running: int = 0
    deployments: int = 0  # the active ones
    capped: bool = False  # the scan stopped early, so each number is a lower bound
    files: tuple[str, ...] = ()  # the other files of the repository that refer to it

    @property
    def in_use(self) -> bool:
        return bool(self.running or self.deployments)
