"""Registration of two scans of the same physical slide."""
