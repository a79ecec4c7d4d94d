"""What one cell of text holds: nothing, a number, a list of numbers, or a word."""

import math
import re
import unicodedata

from lrgnn.data.features.encoding import LARGEST
from lrgnn.data.hashing import category

_MISSING = "", "na", "n/a", "#n/a", "nan", "null", "<na>", "?"
_DIGITS = r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?"
_DECIMAL = re.compile(rf"{_DIGITS}|[+-]?(inf|infinity)", re.ASCII)
_HEXADECIMAL = re.compile(r"[+-]?0x[\da-f]+\.?[\da-f]*(p[+-]?\d{1,3})?", re.ASCII)
_PRINTED = re.compile(r"(np\.\w+|tensor|array)\(|, ?(dtype|device|grad_fn)=[^,)]*")
_THOUSANDS = r"[+-]?\d{1,3}([ ,.'_]\d{3})+([.,]\d+)?"
_DRESSED = re.compile(
    rf"[<>=~≤≥≈$€£(\s]*({_THOUSANDS}|{_DIGITS})(\s*(±|\+/?-|\()\s*{_DIGITS})?\D{{0,12}}[123]?"
)


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def decimal(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _DECIMAL.fullmatch(cell.lower()) else None


def number(cell: str) -> float | None:
    """Also in hexadecimal, with a per cent sign, or as NumPy and torch print it."""
    if (plain := decimal(text := cell.lower())) is not None:
        return plain
    if _HEXADECIMAL.fullmatch(text):
        return float.fromhex(text) if len(text) < 30 else None
    if _PRINTED.match(text):
        return decimal(_PRINTED.sub("", text).removesuffix(")"))
    return decimal(text.removesuffix("%").rstrip())


def entries(cell: str) -> list[str] | None:
    """Of a list of numbers, with or without brackets."""
    text = _PRINTED.sub("", cell.lower())
    parts = re.findall(r"[^\s,;()\[\]]+", text)
    # (4.33) may be negative, and 1 000 one number.
    is_list = text.startswith("[") or (len(parts) > 1 and not re.fullmatch(_THOUSANDS, text))
    if not is_list or number(cell) is not None:
        return None
    holds = (number(part) is not None or is_missing(part) or part == "none" for part in parts)
    return parts if all(holds) else None


def is_dressed_number(cell: str) -> bool:
    """Such as 12 nM, <0.5, (4.33) or 1,234,567, whose value only its author knows."""
    return bool(_DRESSED.fullmatch(cell.lower()))


def is_too_large(value: float) -> bool:
    return not math.fabs(value) < LARGEST


def word(cell: str) -> str:
    """Empty if it is missing. Na is sodium."""
    return "" if is_missing(cell) and cell != "Na" else cell


def code(cell: str) -> int:
    """A category's number, the same in any file. Case counts: CO is not Co."""
    text = unicodedata.normalize("NFKC", word(cell))
    if re.fullmatch(r"-?\d+[.,]0+", text):  # An empty cell makes pandas write whole numbers so.
        text = re.split("[.,]", text)[0]
    return category(text)
