"""Exporting labeled patches from annotated slides."""
