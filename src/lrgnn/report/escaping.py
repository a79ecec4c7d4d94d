"""Users' words stay words in LaTeX and in Markdown."""

import re
import unicodedata

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "\u2013": "--",
    '"': "''",
    # After a row's \\ these two would be read as its arguments.
    "[": "{[}",
    "*": "{*}",
} | {character: "\\" + character for character in "&%$#_{}"}


def latex(text: str) -> str:
    return "".join(map(_latex_character, unicodedata.normalize("NFC", " ".join(text.split()))))


def _latex_character(character: str) -> str:
    """pdfLaTeX stops at a character that it has no font for."""
    if character in _LATEX or character.isascii():
        return _LATEX.get(character, character)
    base, *marks = list(unicodedata.normalize("NFD", character))
    if (base.isascii() and len(marks) == 1 and "À" <= character <= "ÿ") or character in "ßøØæÆčšžł":
        return character
    name = unicodedata.name(character, "").replace("LAMDA", "LAMBDA").lower().split()
    if name[:3] == ["greek", "small", "letter"] and len(name) == 4 and name[3] != "omicron":
        return f"$\\{name[3]}$"
    return base if base.isalpha() and base.isascii() else f"U+{ord(character):04X}"


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))
