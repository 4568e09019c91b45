"""This package reads and edits YAML text. It knows nothing of environments."""
