"""The open slide and its annotation document."""

from collections.abc import Callable
from pathlib import Path

from psygnal import Signal

from napari_cervix.annotations.document import Document
from napari_cervix.errors import CervixError
from napari_cervix.gui.state import settings
from napari_cervix.gui.state.blind_reading import BlindReadingPolicy
from napari_cervix.gui.state.notifier import Notifier
from napari_cervix.jobs.job import Job
from napari_cervix.slide.slide import Slide

NO_SLIDE_MESSAGE = "Open a slide first."


class SlideState:
    """Holds one slide at a time. Opening another closes the first, whose edits are already on disk."""

    closing = Signal()
    """The document is about to be closed, and still accepts edits."""
    slide_changed = Signal()
    """`slide` was replaced. Emitted before `opened`, and not when only the document is reloaded."""
    opened = Signal()
    """`document` was replaced, possibly by None."""
    edited = Signal()

    def __init__(self, notifier: Notifier) -> None:
        self._notifier = notifier
        self.slide: Slide | None = None
        self.document: Document | None = None
        """None without a slide, and also while the slide's annotation store is unreadable."""
        self.load_error: CervixError | None = None
        """The error that prevented loading `document`."""
        self.blind_reading = BlindReadingPolicy(settings.BLIND_READER_NAME.load())

    def require_slide(self) -> Slide:
        if self.slide is None:
            raise CervixError(NO_SLIDE_MESSAGE)
        return self.slide

    def require_document(self) -> Document:
        if self.document is None:
            raise CervixError(NO_SLIDE_MESSAGE)
        return self.document

    def set_slide(self, slide: Slide | None) -> None:
        """Close the open slide, then take ownership of ``slide`` and load its document."""
        self.close_slide()
        self.slide = slide
        if slide is not None:
            settings.add_recent_slide(slide.path)
        self._load_document()
        self.slide_changed.emit()
        self.opened.emit()

    def close_slide(self) -> None:
        """Close the open slide, if any. `set_slide` must follow, since this does not emit `opened`."""
        if self.slide is not None:
            self._close_document()
            self.slide.close()
        self.slide = None
        self.document = None
        self.load_error = None

    def set_blind_reader(self, reader_name: str) -> None:
        """Start blind reading as ``reader_name``, or end it if ``reader_name`` is empty."""
        self.blind_reading = BlindReadingPolicy(reader_name)
        settings.BLIND_READER_NAME.save(reader_name)
        self.reload_document()

    def reload_document(self) -> None:
        """Load the document again, without changing the view."""
        self._close_document()
        self._load_document()
        self.opened.emit()

    def back_up_document(self) -> None:
        if self.document is not None:
            self.document.store.create_backup()

    def create_slide_job[R](self, job_factory: Callable[[Slide], Job[R]]) -> Job[R]:
        """Return a job that calls ``job_factory`` with a second handle on the open slide.

        The job therefore neither evicts the viewer's cached blocks nor fails when the viewer closes the slide.
        """

        def run_job(slide_path: Path, mpp: float | None) -> Job[R]:
            with Slide(slide_path, mpp) as job_slide:
                return (yield from job_factory(job_slide))

        slide = self.require_slide()
        return run_job(slide.path, slide.mpp)

    def _load_document(self) -> None:
        self.document = None
        self.load_error = None
        if self.slide is None:
            return
        with self._notifier.report_errors():
            try:
                self.document = Document(self.slide, self.blind_reading.reader_name)
            except CervixError as error:
                self.load_error = error
                raise
            self.document.changed.connect(self._on_document_changed)

    def _close_document(self) -> None:
        self.closing.emit()
        self.back_up_document()

    def _on_document_changed(self) -> None:
        self.edited.emit()
