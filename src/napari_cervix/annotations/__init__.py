"""Annotations, their store, their undo history, and import and export."""
