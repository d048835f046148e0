"""A user's file as bytes or text, and errors that name it."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from gm_pipelines import limits

# The longest record, with room for its header, and for its times and three components.
MAX_LINES = limits.MAX_SAMPLES + 10_000
MAX_CELLS = 5 * limits.MAX_SAMPLES
# Patterns see at most this much of a line of prose, which bounds their cost.
PROSE_LENGTH = 300

_CHUNK = 1 << 20
_CONTROL_CODES = re.compile(r"\x1b\[[0-9;]*m|[\x00\x1a]")
_EXPONENT = re.compile(r"[-+]?\d*\.\d+[Ee][-+](\d+)")


class WrongContent(ValueError):
    """A sound file that holds something else than was asked for, so a folder may skip it."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before the message of any ValueError."""
    try:
        yield
    except ValueError as error:
        kind = WrongContent if isinstance(error, WrongContent) else ValueError
        raise kind(f"{path}: {error}") from error


def read_bytes(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise ValueError("This is a folder, not a file.")
        with path.open("rb") as file:
            # A pipe has no size to ask for, so the read itself is bounded too.
            too_large = path.stat().st_size > limits.MAX_FILE_BYTES
            data = b"" if too_large else file.read(limits.MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ValueError(f"{error.strerror}.") from error
    if too_large or len(data) > limits.MAX_FILE_BYTES:
        raise ValueError(f"The file is over the limit of {limits.MAX_FILE_BYTES // 10**6} MB.")
    if not data or data.isspace():
        raise ValueError("The file is empty.")
    return data


def as_text(data: bytes) -> str:
    """The text, with plain line ends, spaces, digits and minus signs."""
    from ftfy import guess_bytes

    text = guess_bytes(data)[0].removeprefix("\ufeff")
    if text.count("\0", 0, 1000) > min(len(text), 1000) // 20:
        raise WrongContent("This is not text. If it is a table, save it as CSV UTF-8.")
    if len(text) > MAX_LINES:
        _check_size(text)
    text = plain(text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if any(code in text for code in "\x00\x1a\x1b"):
        text = _CONTROL_CODES.sub("", text)
    _check_last_number(text)
    return text


def plain(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("\u2212", "-")


def excerpt(text: str) -> str:
    """A user's text, quoted and short enough for a message."""
    text = text.strip()
    return repr(text if len(text) <= 40 else text[:37] + "...")


def _check_size(text: str) -> None:
    """Count before splitting, which takes many times the file's size in memory."""
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise ValueError(f"The file is over the limit of {MAX_LINES:,} lines.")
    cells = 0
    for start in range(0, len(text), _CHUNK):
        chunk = np.frombuffer(text[start : start + _CHUNK].encode(), np.uint8)
        apart = (chunk <= ord(" ")) | (chunk == ord(",")) | (chunk == ord(";"))
        touching = (chunk[1:] == ord("-")) & (chunk[:-1] <= ord("9"))
        cells += int(np.count_nonzero((apart[:-1] & ~apart[1:]) | touching))
        cells += int(np.count_nonzero(chunk > 127)) // 3  # each may unfold into words
        if cells > MAX_CELLS:
            raise ValueError(f"The file is over the limit of {MAX_CELLS:,} numbers and words.")


def _check_last_number(text: str) -> None:
    """Cut inside its last number, 5.7E-04 reads as 5.7, and no count of values shows it."""
    lines = text[-1000:].split("\n")[-4:]
    ends = [re.split(r"[\s,;]|(?<=\d)(?=-)", line.rstrip())[-1] for line in lines]
    whole = [match for end in ends[:3] if (match := _EXPONENT.fullmatch(end))]
    last = re.fullmatch(r"([-+]?\d*\.?\d+\.?)(?:[Ee][-+](\d+))?", ends[-1][:40])
    if len(ends) < 4 or len(whole) < 3 or not last:
        return
    if len(last[2] or "") < min(len(match[1]) for match in whole) and abs(float(last[1])) >= 0.1:
        raise ValueError(f"The file is cut short, in the middle of {excerpt(ends[-1])}.")
