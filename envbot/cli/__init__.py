"""The command line. `main` is the entry point of the `envbot` program."""

from envbot.cli.main import main

__all__ = ["main"]
