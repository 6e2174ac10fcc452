"""Readers and writers for the annotation files of other tools."""
