"""The input and output of a screener network: white-balanced RGB in, three maps of logits out.

A two-stage screener then classifies a finer crop around each candidate in those maps.
"""

SCREENER_MPP = 0.912
"""A level that NDPI files store, so screening them needs no resampling and decodes a sixteenth of the pixels."""
MAP_STRIDE_PX = 2
"""Input pixels per element of an output map."""
BLOCK_SIZE_PX = 16
"""Input pixels per element of the network's coarsest feature map. Input dimensions are multiples of it."""

ABNORMAL_CHANNEL = 0
"""An abnormal nucleus is at this position."""
NUCLEUS_CHANNEL = 1
"""A squamous nucleus, normal or not, is at this position."""
HIGH_GRADE_CHANNEL = 2
"""The nucleus at this position, if abnormal, is of high grade."""

CLASSIFIER_MPP = 0.456
"""The scale of the crops that the second stage classifies."""
CROP_SIZE_PX = 96
EMBEDDING_SIZE = 256
ABNORMAL_LOGIT = 0
HIGH_GRADE_LOGIT = 1
"""The two outputs of the second stage's head. The grade is conditional on the cell being abnormal."""
