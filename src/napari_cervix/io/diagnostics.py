"""The log file, in which the traceback of an unexpected error can be found."""

import logging
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path

from napari_cervix.io.paths import get_user_data_directory
from napari_cervix.io.records import get_package_versions

LOG_FILENAME = "napari-cervix.log"
MAX_LOG_BYTES = 1_000_000
"""The size at which the log replaces its one backup."""
LOG_FORMAT = "%(asctime)s %(levelname)s %(name)s: %(message)s"

_package_logger = logging.getLogger("napari_cervix")


def get_log_path() -> Path:
    """Return the path of the log file in the user data directory."""
    return get_user_data_directory() / LOG_FILENAME


def log_unexpected_error(error: BaseException) -> str:
    """Append the traceback of ``error`` to the log file, and return a message that names the error and that file."""
    description = f"Unexpected error ({type(error).__name__}: {error})."
    _package_logger.debug("Unexpected error", exc_info=error)
    try:
        _append_traceback(error)
    except OSError as log_error:
        return f"{description} Its traceback could not be written to {get_log_path()}: {log_error.strerror}."
    return f"{description} Its traceback is in {get_log_path()}."


def _append_traceback(error: BaseException) -> None:
    """The file is open only during the call: windows, commands and workers share it, and Windows locks open files."""
    version = get_package_versions()["napari-cervix"]
    environment = f"version {version}, Python {platform.python_version()}, {platform.platform()}"
    exception_info = (type(error), error, error.__traceback__)
    record = logging.LogRecord(_package_logger.name, logging.ERROR, __file__, 0, environment, None, exception_info)
    get_log_path().parent.mkdir(parents=True, exist_ok=True)
    handler = RotatingFileHandler(
        get_log_path(), maxBytes=MAX_LOG_BYTES, backupCount=1, encoding="utf-8", errors="backslashreplace"
    )
    handler.setFormatter(logging.Formatter(LOG_FORMAT))
    try:
        handler.handle(record)
    finally:
        handler.close()


@contextmanager
def log_to_stderr(verbose: bool) -> Iterator[None]:
    """Print the package's warnings during the block, and its debug messages and tracebacks too if ``verbose``."""
    handler = logging.StreamHandler(sys.stderr)
    previous_level = _package_logger.level
    if verbose:
        handler.setFormatter(logging.Formatter(LOG_FORMAT))
        _package_logger.setLevel(logging.DEBUG)
    _package_logger.addHandler(handler)
    try:
        yield
    finally:
        _package_logger.removeHandler(handler)
        _package_logger.setLevel(previous_level)
