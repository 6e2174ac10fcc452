"""Locating and creating the directory that stores the work done on a slide."""
