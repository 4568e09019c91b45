"""Usage says who would notice a change to an environment."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Agent:
    """This is an agent that uses an environment. Only its name may be printed."""

    id: str = field(repr=False)
    name: str
    mcp_addresses: tuple[str, ...] = field(default=(), repr=False)


@dataclass(frozen=True, kw_only=True)
class Usage:
    """This is all that envbot keeps of an environment's sessions: counts, and agents' names."""

    days: int  # how far back the sessions are counted
    agents: tuple[str, ...] = ()
    sessions: int = 0
    running: int = 0
    deployments: int = 0  # the active ones
    capped: bool = False  # the scan stopped early, so each number is a lower bound
    use_capped: bool = False  # it was the scan of running sessions or deployments that did
    files: tuple[str, ...] = ()  # the other files of the repository that refer to it

    @property
    def in_use(self) -> bool:
        return bool(self.running or self.deployments)

    @property
    def rules_out_use(self) -> bool:
        """Say whether it is surely not in use. A scan that stopped early cannot show that."""
        return not self.in_use and not self.use_capped
