"""Running models on pixels: the nucleus detector, the cell classifier, and the backends under both."""
