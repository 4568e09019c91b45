"""The command line. `main` is the entry point of the `envbot` program."""

import atexit
import gc

# A run imports its modules and builds one large, acyclic model. Scanning those frees nothing,
# least of all as the process ends.
gc.set_threshold(200_000)
atexit.register(gc.freeze)

from envbot.cli.main import main  # noqa: E402

__all__ = ["main"]
