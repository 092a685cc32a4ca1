"""The exception for invalid input, and helpers for quoting user values in its messages."""

import ast
import re
from contextlib import suppress

_MAX_QUOTED_LENGTH = 60
# A look-ahead, so that an apostrophe in the message cannot consume the quoted value that follows it.
_QUOTED_VALUE_PATTERN = re.compile(r"""(?=((['"])(?:\\.|(?!\2)[^\\])*\2))""")


class InputError(ValueError):
    """Invalid input. The message is written for the researcher who provided it.

    Parameters
    ----------
    message : str
        What is invalid.
    file : str, optional
        The name of the invalid file, which is prefixed to the message.
    line : int, optional
        The line number in `file`.
    """

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        location = f"{file}, line {line}" if line else file
        super().__init__(f"{location}: {message}" if location else message)


def quote_value(value: object) -> str:
    """Format `value` for an error message: quoted, truncated, and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= _MAX_QUOTED_LENGTH else text[: _MAX_QUOTED_LENGTH - 3] + "...")


def is_truncated(value: str) -> bool:
    """Return whether `quote_value` could have produced `value` by truncating a longer string."""
    return len(value) == _MAX_QUOTED_LENGTH and value.endswith("...")


def find_quoted_values(message: str) -> dict[str, str]:
    """Map each substring of `message` that `quote_value` could have produced to its unquoted value."""
    values = {}
    for literal, _ in _QUOTED_VALUE_PATTERN.findall(message):
        with suppress(SyntaxError, ValueError):
            values[literal] = ast.literal_eval(literal)
    return values
