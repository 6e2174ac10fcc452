"""Scoring a model on labeled data: metrics, their confidence intervals, warnings and reports. Loads no torch."""
