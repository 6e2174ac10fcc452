"""What the window may show while a second reader works blind."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BlindReadingPolicy:
    reader_name: str = ""
    """The second reader's name, or "" outside blind reading."""

    @property
    def is_active(self) -> bool:
        return bool(self.reader_name)

    @property
    def shows_model_results(self) -> bool:
        """Whether heatmaps, findings, scores, grades and the ranked worklist may be shown."""
        return not self.is_active

    @property
    def shows_other_readers_work(self) -> bool:
        """Whether other readers' annotations, their count and the slide's negative flag may be shown or imported."""
        return not self.is_active

    @property
    def shows_case_data(self) -> bool:
        """Whether the case list and its diagnoses may be shown."""
        return not self.is_active
