"""Warnings about what limits the validity of metrics from a dataset or its split."""

SPLIT_WARNINGS = {
    "patch": "The split is leaky: overlapping patches were shuffled, so the same pixels are in training and test. "
    "Metrics from it overestimate the model.",
    "block": "Too few patients or slides have both classes to hold any out, so the test split is other blocks of "
    "the training slides. They share no scored pixel, but they share patient, stain and scanner: metrics from them say "
    "little about a new slide.",
    "image": "Nothing says which images are of one patient, so one may be on both sides of the split, which biases "
    "the metrics upward. Give each patient a folder within each class folder.",
    "synthetic": "The cells are synthetic. These metrics show that training runs, and nothing more.",
    "slide": "Some slides have no patient id, so two slides of one patient may be on both sides of the split.",
}
"""By the unit that separates the splits, and for synthetic data. A split by patient or by group has no warning."""
RESCANS_DROPPED_WARNING = (
    "With so few slides, only one scan of each physical slide was used: its other scan shows the same cells."
)
PARTLY_ANNOTATED_WARNING = (
    "Only annotated cells and reviewed areas are scored, so a cell that nobody annotated is not counted as missed. "
    "The count of normal cells is the model's own."
)
