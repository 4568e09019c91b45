"""This package talks to GitHub. `event` and `runner` avoid the slow import of PyGithub."""
