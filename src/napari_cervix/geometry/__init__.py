"""Boxes, shapes, transforms and their rasterization."""
