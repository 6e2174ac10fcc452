"""The Cells tab: segmenting, detecting, measuring and grading single cells."""
