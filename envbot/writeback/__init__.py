"""This package writes live values into declarations, for sync and import."""
