"""This module finds the JSON Schemas, in the installed package or at the repository's top."""

import json
from pathlib import Path
from typing import Any


def read_schema(name: str) -> dict[str, Any]:
    package = Path(__file__).parents[1]
    folder = package / "schemas"
    if not folder.is_dir():
        folder = package.parent / "schemas"
    return dict(json.loads((folder / f"{name}.schema.json").read_bytes()))
