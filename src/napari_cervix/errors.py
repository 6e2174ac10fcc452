"""The errors whose messages are written for users. Each takes only a message, so it can be pickled."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_OS_ERROR_CAUSES = {errno.ENOSPC: "the disk is full", errno.ENOENT: "it does not exist"}


class CervixError(Exception):
    """Invalid input or a failed write. The message is one sentence that names the file and the cause."""


class CorruptFileError(CervixError):
    """The content of a database is corrupt, as opposed to its drive being unreachable or the file being locked."""


class NewerFormatError(CervixError):
    """The file has a format version that only a later release can read."""


class InvalidOptionError(CervixError):
    """An option's value is outside its bounds or its choices."""


class UnusedOptionError(CervixError):
    """An option was set that has no effect given the other options."""


class NoRegionsError(CervixError):
    """A job was restricted to a slide's regions, and the slide has none."""


@contextmanager
def translate_os_errors(path: Path, action: str) -> Iterator[None]:
    """Convert an `OSError` to a `CervixError` which says that ``path`` could not be ``action``, such as "read"."""
    try:
        yield
    except OSError as error:
        cause = _OS_ERROR_CAUSES.get(error.errno or 0, (error.strerror or str(error)).lower())
        raise CervixError(f"{path} could not be {action}: {cause}.") from error
