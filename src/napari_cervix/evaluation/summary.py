"""One-paragraph summaries of an evaluation: its warnings first, then its main metrics.

They read the stored keys, because a model card holds only a subset of ``metrics.json``.
"""

from collections.abc import Mapping
from typing import Any

from napari_cervix.models.card import ModelCard
from napari_cervix.models.kinds import MODEL_KINDS, PATCH_CLASSIFIER, SCREENER

CLASSIFIER_METRIC_LABELS = {"auc": "AUC", "accuracy": "accuracy", "recall": "sensitivity", "specificity": "specificity"}


def format_model_summary(card: ModelCard) -> str:
    """Return the summary of the evaluation that ended the training of the model with ``card``."""
    formatters = {PATCH_CLASSIFIER: format_classifier_summary, SCREENER: format_screener_summary}
    return formatters[MODEL_KINDS[card.kind]](card.metrics)


def format_classifier_summary(record: Mapping[str, Any]) -> str:
    """Return the summary of a classifier's stored metrics ``record``."""
    text = ", ".join(
        f"{label} {record[key]:.3f}" for key, label in CLASSIFIER_METRIC_LABELS.items() if record.get(key) is not None
    )
    classes = record.get("classes", ())
    if len(classes) == 2 and classes[1] != "abnormal":
        text += f", with {classes[1]} as positive"
    return _prepend_warnings(record, text)


def format_screener_summary(record: Mapping[str, Any]) -> str:
    """Return the summary of a screener's stored metrics ``record``."""
    text = f"average precision {record['average_precision']:.3f}, {record['recall']:.0%} of abnormal cells found"
    if record.get("false_per_mm2") is not None:
        text += f", {record['false_per_mm2']:,.1f} false findings per mm²"
    if record.get("slide_auc") is not None:
        text += f", slide AUC {record['slide_auc']:.3f}"
    if base_record := record.get("before"):
        text += f". Before this training: {base_record['average_precision']:.3f} and {base_record['recall']:.0%}"
    return _prepend_warnings(record, text)


def _prepend_warnings(record: Mapping[str, Any], metrics_text: str) -> str:
    return " ".join([*record["cautions"], f"In the test: {metrics_text}."])
