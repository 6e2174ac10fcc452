"""A slide's annotations during editing: saved immediately, spatially indexed, and undoable."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import shapely
from psygnal import Signal

from napari_cervix.annotations.annotation import Annotation, merge_three_way
from napari_cervix.annotations.bethesda import BethesdaResult
from napari_cervix.annotations.interpretation import (
    Interpretation,
    encode_interpretation,
    list_current_interpretations,
)
from napari_cervix.annotations.metadata import DIAGNOSIS, IS_NEGATIVE, PATIENT_ID, SAME_SLIDE_IDS, MetadataKey
from napari_cervix.annotations.spatial_index import SpatialIndex
from napari_cervix.annotations.store import AnnotationStore
from napari_cervix.annotations.undo_history import Change, HistoryEntry, UndoHistory
from napari_cervix.errors import CervixError
from napari_cervix.geometry.box import Box
from napari_cervix.labels import get_severity
from napari_cervix.slide.slide import Slide


class Document:
    changed = Signal()

    def __init__(self, slide: Slide, reader: str = "") -> None:
        """Load the annotations of ``slide``. A blind ``reader`` gets only their own, and is the author of new ones."""
        self.slide = slide
        self.reader = reader
        self.store = AnnotationStore(slide.work_directory)
        self._annotations: dict[str, Annotation] = {}
        self._history = UndoHistory()
        self._load()

    def refresh(self) -> None:
        """Load what other windows and commands have written."""
        if self.store.is_stale():
            self._load()
            self.changed.emit()

    def __iter__(self) -> Iterator[Annotation]:
        return iter(self._annotations.values())

    def __len__(self) -> int:
        return len(self._annotations)

    def __contains__(self, annotation_id: object) -> bool:
        return annotation_id in self._annotations

    def __getitem__(self, annotation_id: str) -> Annotation:
        return self._annotations[annotation_id]

    def find_annotation_at(self, x: float, y: float, tolerance_px: float) -> Annotation | None:
        """Return the smallest annotation within ``tolerance_px`` of the level-0 point (``x``, ``y``).

        A reviewed area or a region is hit only on its boundary.
        """
        point = shapely.Point(x, y)
        ids, _ = self.index.query(Box(x, y, 0, 0).expand(tolerance_px))
        hits = []
        for annotation in (self[annotation_id] for annotation_id in ids):
            hit_area = annotation.geometry if annotation.kind == "cell" else annotation.geometry.boundary
            if point.distance(hit_area) <= tolerance_px:
                hits.append(annotation)
        return min(hits, key=lambda hit: (hit.geometry.area, point.distance(hit.geometry)), default=None)

    def has_abnormal_annotations(self) -> bool:
        return any(annotation.category == "abnormal" for annotation in self)

    @property
    def patient_id(self) -> str:
        return self.get_metadata(PATIENT_ID)

    @property
    def diagnosis(self) -> str:
        """As given by a case list."""
        return self.get_metadata(DIAGNOSIS)

    @property
    def training_diagnosis(self) -> str:
        """The reference diagnosis or, where there is none, the most severe of the readers' interpretations."""
        labels = (result.label for result in self._list_training_results())
        return self.diagnosis or max(labels, key=get_severity, default="")

    @property
    def same_slide_ids(self) -> set[str]:
        """The ids of this scan and of all scans of the same physical slide that were aligned with it."""
        return {self.slide.id, *self.get_metadata(SAME_SLIDE_IDS)}

    @property
    def is_negative(self) -> bool:
        """Whether all of the slide may train as normal: by the flag or, if that was never set, by its readers."""
        results = self._list_training_results()
        flag = self._metadata.get(IS_NEGATIVE.name)
        if flag is None:
            flag = bool(results) and not any(result.has_endometrial_cells for result in results)
        if not flag or self.reader or not all(result.is_nilm for result in results):
            return False
        # Another window may have added an abnormal cell without having loaded the flag.
        return not self.has_abnormal_annotations()

    def put(self, annotations: Iterable[Annotation], deleted_ids: Iterable[str] = ()) -> None:
        """Add or replace ``annotations`` and delete ``deleted_ids``, as one undo step.

        An abnormal annotation clears the negative flag.
        """
        if self.reader:
            annotations = (replace(annotation, author=self.reader) for annotation in annotations)
        additions = {annotation.id: annotation for annotation in annotations}
        deletions = dict.fromkeys(annotation_id for annotation_id in deleted_ids if annotation_id in self)
        metadata = {}
        if self.get_metadata(IS_NEGATIVE) and any(added.category == "abnormal" for added in additions.values()):
            metadata[IS_NEGATIVE.name] = False
        self.apply_change(Change(deletions | additions, metadata))

    def delete(self, ids: Iterable[str]) -> None:
        self.put([], ids)

    def set_patient_id(self, patient_id: str) -> None:
        if patient_id.strip() != self.patient_id:
            self.apply_change(Change(metadata={PATIENT_ID.name: patient_id.strip()}))

    def set_negative(self, is_negative: bool) -> None:
        if is_negative and self.has_abnormal_annotations():
            raise CervixError(f"{self.slide.path} has abnormal annotations, so it cannot be marked negative.")
        if is_negative and not all(result.is_nilm for result in self._list_training_results()):
            raise CervixError(
                f"{self.slide.path} is signed as {self.training_diagnosis}, so it cannot be marked negative."
            )
        self.apply_change(Change(metadata={IS_NEGATIVE.name: is_negative}))

    def add_interpretation(self, interpretation: Interpretation) -> None:
        """Store ``interpretation`` without an undo step: a signature is amended, and never withdrawn."""
        name, value = encode_interpretation(interpretation)
        self.set_metadata(MetadataKey[dict[str, Any]](name, {}), value)
        self.store.create_backup()
        self.changed.emit()

    @property
    def metadata(self) -> Mapping[str, Any]:
        """All stored values by name, including those of other readers."""
        return self._metadata

    def get_metadata[T](self, key: MetadataKey[T]) -> T:
        value = self._metadata.get(key.name)
        return key.default if value is None else value

    def set_metadata[T](self, key: MetadataKey[T], value: T) -> None:
        """Store ``value`` without an undo step, for state that is not an edit, such as the last position viewed."""
        self.store.write([], [], {key.name: value})
        self._metadata[key.name] = value

    @property
    def can_undo(self) -> bool:
        return self._history.can_undo

    @property
    def can_redo(self) -> bool:
        return self._history.can_redo

    def undo(self) -> None:
        if self.can_undo:
            self._history.undo_edit(self._commit)
            self.changed.emit()

    def redo(self) -> None:
        if self.can_redo:
            self._history.redo_edit(self._commit)
            self.changed.emit()

    def apply_change(self, change: Change) -> None:
        """Apply ``change`` as one undo step."""
        if change.annotations or change.metadata:
            self._history.record_edit(self._commit(HistoryEntry(change, self._get_current(change.annotations))))
            self.changed.emit()

    def _list_training_results(self) -> list[BethesdaResult]:
        if self.diagnosis:
            return []
        return [signed.result for signed in list_current_interpretations(self._metadata, self.reader)]

    def _load(self) -> None:
        annotations, self._metadata = self.store.load()
        if self.reader:
            annotations = [annotation for annotation in annotations if annotation.is_authored_by(self.reader)]
        loaded = {}
        for annotation in annotations:
            # An unchanged annotation stays the same object, since callers compare by identity.
            previous = self._annotations.get(annotation.id)
            loaded[annotation.id] = previous if previous is not None and previous == annotation else annotation
        self._annotations = loaded
        self.index = SpatialIndex()
        self.index.put(loaded.values())

    def _get_current(self, ids: Iterable[str]) -> dict[str, Annotation | None]:
        return {annotation_id: self._annotations.get(annotation_id) for annotation_id in ids}

    def _commit(self, entry: HistoryEntry) -> HistoryEntry:
        """Write ``entry`` and return its inverse. The store is written first, so a failed write changes nothing."""
        with suppress(CervixError):
            if self.store.is_stale():
                self._load()
        change = entry.change
        current = self._get_current(change.annotations)
        merged = {
            annotation_id: merge_three_way(entry.base_annotations[annotation_id], local, current[annotation_id])
            for annotation_id, local in change.annotations.items()
        }
        written = [annotation for annotation in merged.values() if annotation]
        deleted_ids = [
            annotation_id for annotation_id in merged if current[annotation_id] and not merged[annotation_id]
        ]
        self.store.write(written, deleted_ids, change.metadata, list(filter(None, current.values())))

        inverse = Change(current, {name: self._metadata.get(name) for name in change.metadata})
        self._annotations.update((annotation.id, annotation) for annotation in written)
        for annotation_id in deleted_ids:
            del self._annotations[annotation_id]
        self._metadata.update(change.metadata)
        self.index.put(written)
        self.index.remove(deleted_ids)
        return HistoryEntry(inverse, merged)
