"""This module finds the word that a typo was meant to be."""

from collections.abc import Iterable


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that differs from `word` only by letter case, or by a typo or two."""
    choices = list(choices)
    if word in choices:
        return word
    from rapidfuzz import process  # a file without a typo need not wait for this import
    from rapidfuzz.distance import OSA

    match = process.extractOne(
        word,
        choices,
        scorer=OSA.distance,
        processor=lambda text: text.lower().replace("-", "_"),
        score_cutoff=2 if len(word) > 7 else 1,
    )
    return match[0] if match else None
