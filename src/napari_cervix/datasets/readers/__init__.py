"""Readers of the kinds of dataset on which a classifier is trained."""
