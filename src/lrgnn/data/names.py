"""The names of columns, as people type them."""

import re
import unicodedata


def plain(name: str) -> str:
    """A name without what people do not see as a difference."""
    spaced = re.sub(r"[\s_\"'\ufeff\u200b]+", " ", unicodedata.normalize("NFKC", name))
    return spaced.strip().casefold()
