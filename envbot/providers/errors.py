"""A request that failed, and what the caller can do about it."""

from envbot.core.problems import EnvbotError, Problem


class ProviderError(EnvbotError):
    def __init__(
        self,
        problem: Problem,
        *,
        status: int | None = None,
        transient: bool = False,
        in_use: bool = False,
        clash: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(problem)
        self.status = status  # None if no reply came
        self.transient = transient  # another try may work, and a write may have happened
        self.in_use = in_use  # a delete was refused because sessions use the environment
        self.clash = clash  # the name is taken
        self.retry_after = retry_after  # the seconds that the provider asked for
        self.exhausted = False  # has been retried enough; an enclosing retry lets it through


class AccountDownError(ProviderError):
    """The client has given up on its account, and did not send this request."""
