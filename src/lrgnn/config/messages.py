"""Other libraries' errors, in words that say what the user can do."""

import difflib
import errno
import re
import sys
import traceback

from hydra import errors as hydra_errors
from omegaconf.errors import OmegaConfBaseException

from lrgnn.config.builtins import OP_GROUPS
from lrgnn.config.schema import Config
from lrgnn.config.settings import keys_of
from lrgnn.core.errors import UserError, first_line

_QUOTING = (
    "Write options as KEY=VALUE. A value with a comma, =, brackets, ~ or accents needs inner "
    "quotes, as in \"dataset.path='my,file (1).zip'\"."
)
_COMMA = "If it is one value with a comma, give it inner quotes: \"dataset.path='my,file.zip'\"."
_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


def show_cause(error: BaseException) -> None:
    """With debug=true, which is read here because the settings themselves may be at fault."""
    if "debug=true" in map(str.lower, sys.argv):
        link: BaseException | None = error
        while link:  # A message for users hides what led to it.
            link.__suppress_context__, link = False, link.__context__
        traceback.print_exception(error)


def explain(error: BaseException) -> str | None:
    """None for an error that is our fault, whose traceback should be seen."""
    match error:
        case UserError():
            return str(error)
        case OSError(errno=number) if number in _FULL:
            return (
                f"Could not write {error.filename or 'a file'}: {error.strerror}. Nothing is "
                "damaged: make room, and run again with the same out= to resume."
            )
        case OSError() if error.filename:
            return f"Could not use {error.filename}: {error.strerror}."
        case hydra_errors.MissingConfigException():
            return _missing_option(error)
        case hydra_errors.OverrideParseException():
            return f"Could not read {error.override}. {_QUOTING}"
        case hydra_errors.HydraException() | OmegaConfBaseException():
            return _composition_problem(error)
    return None


def _missing_option(error: hydra_errors.MissingConfigException) -> str:
    group, _, option = (error.missing_cfg_file or "").rpartition("/")
    if "submitit" in option:
        return "Slurm needs the extra: pip install '.[slurm]' in the checkout."
    if group in OP_GROUPS and not error.options:
        return (
            f"There is no built-in {group}={option}. List only built-in ops in '{group}=[...]': "
            f"one that you add with +{group}.{option}._target_= joins them by itself."
        )
    if not error.options:  # Hydra does not list them for a member of a list.
        return f"There is no {group}={option}. See --help."
    options = [name for name in error.options if name != "base"]
    close = difflib.get_close_matches(option.lower(), options, n=1)
    hint = f"Did you mean {close[0]}? " if close else ""
    return f"There is no {group}={option}. {hint}Choose from {', '.join(options)}."


def _similar_keys(typed: str) -> str:
    keys = list(keys_of(Config))
    close = [key for key in keys if key.endswith(f".{typed}")]
    close = close or difflib.get_close_matches(typed, keys, n=1, cutoff=0.8)
    return f"Did you mean {' or '.join(close)}?" if close else "See --help."


def _composition_problem(error: Exception) -> str:
    text = str(error)
    # Hydra's own advice here, +key=value, would only hide the mistake.
    if unknown := re.match(r"Could not override '([^']*)'", text):
        return f"There is no option '{unknown[1]}'. {_similar_keys(unknown[1])}"
    if several := re.match(r"Ambiguous value for argument '(.*)'", text):
        return f"{several[1]} has several values. To sweep over them, add -m. {_COMMA}"
    lines = [first_line(problem) for problem in (error, error.__cause__) if problem]
    return ": ".join(dict.fromkeys(lines))
