"""The entries of the worklist's directory, which it keeps up to date with the open slide."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from qtpy.QtCore import QObject, QTimer, Signal

from napari_cervix.annotations.document import Document
from napari_cervix.errors import CervixError
from napari_cervix.gui.app_context import AppContext
from napari_cervix.jobs.job import Job, Progress
from napari_cervix.screening.slide_status import SlideStatus, read_slide_status
from napari_cervix.screening.worklist.entries import (
    READING_MESSAGE,
    CaseSummary,
    WorklistEntry,
    arrange_entries,
    read_worklist_entry,
)
from napari_cervix.slide.discovery import ExcludedPath, SlideListing, find_slides
from napari_cervix.slide.slide import Slide

UPDATE_INTERVAL_MS = 500
"""The shortest time between two updates by a job, each of which sorts all rows."""


class SlideList(QObject):
    """Jobs report to it from worker threads, through Qt signals that deliver on the GUI thread."""

    changed = Signal()
    _slides_found = Signal(object, object)
    _entry_read = Signal(object)
    _slide_screened = Signal(object)

    def __init__(self, context: AppContext, parent: QObject) -> None:
        super().__init__(parent)
        self._slide_state = context.slide_state
        self._screening = context.screening
        self._directory = Path()
        self._entries: dict[Path, WorklistEntry] = {}
        self._last_run_directory: Path | None = None
        self.excluded_paths: list[ExcludedPath] = []
        self.opened_paths: set[Path] = set()
        self._update_timer = QTimer(self, singleShot=True, interval=UPDATE_INTERVAL_MS)
        self._update_timer.timeout.connect(self.changed)
        self._slides_found.connect(self._store_listing)
        self._entry_read.connect(self._store_entry)
        self._slide_screened.connect(self._store_status)
        slide_state = context.slide_state
        signals = slide_state.closing, slide_state.edited, context.screening.changed
        context.subscribe(self, self.refresh_current_slide, *signals)
        context.subscribe(self, self._on_slide_opened, slide_state.opened)

    @property
    def entries(self) -> list[WorklistEntry]:
        """The slides in order of priority, or as a blind reader may see them."""
        return arrange_entries(self._entries.values(), self._slide_state.blind_reading.reader_name)

    @property
    def is_empty(self) -> bool:
        return not self._entries

    @property
    def current_path(self) -> Path | None:
        """The absolute path of the open slide."""
        slide = self._slide_state.slide
        return None if slide is None else slide.path.absolute()

    def create_listing_job(self, directory: Path) -> Job[None]:
        """Clear the list, and return the job that fills it from the absolute path ``directory``."""
        self._directory = directory
        self._entries.clear()
        self.excluded_paths = []
        self.changed.emit()
        return self._read_directory(directory)

    def reload_entry(self, slide_path: Path) -> None:
        """Read the entry of ``slide_path`` from disk. This is called on a worker thread."""
        self._entry_read.emit(read_worklist_entry(slide_path))

    def report_status(self, status: SlideStatus) -> None:
        """Replace a slide's screening status with ``status``. This may be called on any thread."""
        self._slide_screened.emit(status)

    def refresh_current_slide(self) -> None:
        """Update the entry of the open slide from its document and its run."""
        slide = self._slide_state.slide
        entry = None if slide is None else self._entries.get(slide.path.absolute())
        if slide is None or entry is None:
            return
        updated_entry = replace(entry, screening=self._read_current_status(slide, entry))
        document = self._slide_state.document
        if document is not None:
            with suppress(CervixError):
                updated_entry = WorklistEntry(updated_entry.screening, _summarize_document(document, entry.case))
        if updated_entry != entry:
            self._entries[entry.path] = updated_entry
            self._schedule_update()

    def _read_directory(self, directory: Path) -> Job[None]:
        listing = find_slides([directory])
        self._slides_found.emit(directory, listing)
        for index, slide_path in enumerate(listing.slide_paths):
            yield Progress(READING_MESSAGE, index, len(listing.slide_paths))
            self.reload_entry(slide_path)

    def _store_listing(self, directory: Path, listing: SlideListing) -> None:
        if directory == self._directory:
            self._entries = {path: WorklistEntry(SlideStatus(path)) for path in listing.slide_paths}
            self.excluded_paths = listing.excluded
            self.changed.emit()

    def _store_entry(self, entry: WorklistEntry) -> None:
        if entry.path in self._entries:
            self._entries[entry.path] = entry
            self._on_entry_stored(entry.screening)

    def _store_status(self, status: SlideStatus) -> None:
        if self._directory in (status.path, status.path.parent):
            entry = self._entries.get(status.path, WorklistEntry(status))
            self._entries[status.path] = replace(entry, screening=status)
            self._on_entry_stored(status)

    def _on_entry_stored(self, status: SlideStatus) -> None:
        self._schedule_update()
        if status.path == self.current_path and status.run_directory and self._screening.heatmap is None:
            self._screening.load_newest_run()

    def _schedule_update(self) -> None:
        if not self._update_timer.isActive():
            self._update_timer.start()

    def _on_slide_opened(self) -> None:
        """Blind reading also starts with this signal, so the table is updated without delay."""
        if self.current_path is not None:
            self.opened_paths.add(self.current_path)
        self.refresh_current_slide()
        self._update_timer.stop()
        self.changed.emit()

    def _read_current_status(self, slide: Slide, entry: WorklistEntry) -> SlideStatus:
        run = self._screening.run
        if run is not None and run.directory != self._last_run_directory:
            self._last_run_directory = run.directory
            with suppress(CervixError):
                return replace(read_slide_status(slide), path=entry.path)
        return entry.screening


def _summarize_document(document: Document, previous: CaseSummary | None) -> CaseSummary:
    annotation_counts = dict(Counter(annotation.author for annotation in document))
    # A blind reader's document holds only their own annotations.
    if document.reader and previous is not None:
        own_counts = previous.restrict_to_reader(document.reader).annotation_counts
        for author in previous.annotation_counts.keys() - own_counts.keys():
            annotation_counts[author] = previous.annotation_counts[author]
    return CaseSummary.from_metadata(document.slide.id, annotation_counts, document.metadata)
