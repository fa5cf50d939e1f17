"""Parts of error messages: what a user meant to type, counts of rows and short lists."""

import difflib
import unicodedata
from collections.abc import Iterable


def fold(text: str) -> str:
    """Text without its letter case, accents and spare spaces."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return " ".join("".join(c for c in letters if not unicodedata.combining(c)).split())


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """A sentence that suggests the closest known word, or nothing."""
    by_fold = {fold(option): option for option in known}
    close = difflib.get_close_matches(fold(word), by_fold, n=1, cutoff=cutoff)
    return f' Did you mean "{by_fold[close[0]]}"?' if close else ""


def rows_text(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def first_few(texts: Iterable[str], most: int = 8) -> str:
    """A list that names this many, and counts the rest."""
    listed = list(texts)
    more = len(listed) - most
    return ", ".join(listed[:most]) + (f" and {more:,} more" if more > 0 else "")
