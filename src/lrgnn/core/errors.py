"""The ways in which work ends early without a bug, and the words of their messages."""

from collections.abc import Sequence

_SHOWN = 5


class UserError(Exception):
    """Something the user can correct.

    The message names the cause and is shown with no traceback.
    """


class Interrupted(BaseException):
    """A signal asked the run to stop; the argument is its number.

    Lightning turns KeyboardInterrupt into a plain exit, and Hydra carries a sweep on after any
    Exception, so this is neither.
    """


class OutOfTimeError(Exception):
    """A job would not end by its deadline. A plan with a time limit goes on without it."""


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def some(items: Sequence[object], shown: int = _SHOWN) -> str:
    more = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(map(str, items[:shown])) + more


def as_typed(value: object) -> str:
    """A setting as it would be typed on the command line."""
    if isinstance(value, list):
        return f"[{','.join(map(as_typed, value))}]"
    return (
        "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )
