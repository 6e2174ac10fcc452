"""The files of an evaluation, and the index from sample ids to paths, which is stored outside its directory."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from napari_cervix.errors import CervixError, translate_os_errors
from napari_cervix.evaluation.results import Comparison, Evaluation
from napari_cervix.io.atomic import preserve_existing_file, write_atomically
from napari_cervix.io.paths import get_sibling_path
from napari_cervix.io.tables import read_table, write_csv

METRICS_FILENAME = "metrics.json"
REPORT_FILENAME = "report.html"
MISCLASSIFICATIONS_FILENAME = "mistakes.png"
THUMBNAIL_SIZE_PX = 128
"""The width and height of each thumbnail in the strip `MISCLASSIFICATIONS_FILENAME`."""
ID_INDEX_SUFFIX = ".mistakes.csv"
"""The index is a sibling of the output directory, which can then be shared: a slide's path may name a patient."""
ID_INDEX_HEADER = ("id", "path")

logger = logging.getLogger(__name__)


def read_evaluation(directory: Path) -> Evaluation | Comparison:
    """Return the result that training or evaluation wrote to ``directory``."""
    metrics_path = directory / METRICS_FILENAME
    with translate_os_errors(metrics_path, "read"):
        content = metrics_path.read_bytes()
    try:
        return TypeAdapter(Evaluation | Comparison).validate_json(content)
    except ValidationError as error:
        raise CervixError(f"{metrics_path} is damaged: it is not an evaluation that napari-cervix wrote.") from error


def read_id_index(output_directory: Path) -> dict[str, Path]:
    """Return the path of each slide and image id in the evaluation at ``output_directory``; empty without an index."""
    index_path = get_sibling_path(output_directory, ID_INDEX_SUFFIX)
    if not index_path.exists():
        return {}
    return {row.cells["id"]: Path(row.cells["path"]) for row in read_table(index_path, ID_INDEX_HEADER).rows}


def update_id_index(output_directory: Path, paths_by_id: Mapping[str, Path]) -> None:
    """Add ``paths_by_id`` to the index of ``output_directory``.

    An existing file that its own entries do not reproduce was written or edited by the user, and is renamed.
    """
    index_path = get_sibling_path(output_directory, ID_INDEX_SUFFIX)
    existing_paths: dict[str, Path] = {}
    with suppress(CervixError):
        existing_paths = read_id_index(output_directory)
    with write_atomically(index_path) as temporary_path:
        _write_id_index(temporary_path, existing_paths)
        has_user_content = index_path.is_file() and index_path.read_bytes() != temporary_path.read_bytes()
        _write_id_index(temporary_path, {**existing_paths, **paths_by_id})
        if has_user_content and (backup_path := preserve_existing_file(index_path)):
            logger.warning("The existing %s is kept as %s.", index_path, backup_path.name)


def _write_id_index(index_path: Path, paths_by_id: Mapping[str, Path]) -> None:
    write_csv(index_path, ID_INDEX_HEADER, ((sample_id, str(path)) for sample_id, path in paths_by_id.items()))
