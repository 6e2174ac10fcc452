"""Detection, segmentation, measurement and grading of single cells."""
