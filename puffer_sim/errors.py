"""The errors that the command line reports without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A mistake in the user's arrays, config or file."""


class PathError(ArithmeticError):
    """An outside solver's answer failed the optimality check."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not known, and offer the nearest valid one."""
    names = {option.casefold(): option for option in known}
    nearest = get_close_matches(str(name).casefold(), names, n=1)
    if nearest:
        return f"unknown {what} '{name}'; did you mean '{names[nearest[0]]}'?"
    choices = ", ".join(list(names.values())[:20]) + (", ..." if len(names) > 20 else "")
    return f"unknown {what} '{name}'" + (f"; choose from {choices}" if names else "")
