"""This module finds the word that a typo was meant to be."""

from collections.abc import Iterable

from rapidfuzz import process
from rapidfuzz.distance import OSA


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that differs from `word` only by letter case, or by a typo or two."""
    match = process.extractOne(
        word,
        list(choices),
        scorer=OSA.distance,
        processor=lambda text: text.lower().replace("-", "_"),
        score_cutoff=2 if len(word) > 7 else 1,
    )
    return match[0] if match else None
