"""This module finds the programs that envbot runs, and never one that a checkout supplies."""

import os
import sys
from pathlib import Path


def find_program(name: str) -> str | None:
    """Return a program's path, from the absolute folders on PATH.

    The current folder is a checkout, which must not supply programs. `shutil.which` looks there
    first on Windows, and everywhere for an empty or a relative entry of PATH.
    """
    if sys.platform == "win32":
        name += ".exe"
    for folder in os.get_exec_path():
        program = Path(folder, name)
        if program.is_absolute() and os.access(program, os.X_OK) and program.is_file():
            return str(program)
    return None
