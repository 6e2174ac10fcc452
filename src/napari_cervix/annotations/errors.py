"""Errors of the annotation store."""

from napari_cervix.errors import CorruptFileError


class RestorableStoreError(CorruptFileError):
    """The annotation store is corrupt and has a backup, written at the local time ``backup_time``."""

    # Unpickling passes only the message, and then restores the attribute.
    def __init__(self, message: str, backup_time: str = "") -> None:
        super().__init__(message)
        self.backup_time = backup_time
