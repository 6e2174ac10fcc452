"""Synthetic slides with known ground truth, and the NDPI writer that stores them."""
