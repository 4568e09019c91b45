"""This package tells which commands a piece of shell runs, without ever running one."""
