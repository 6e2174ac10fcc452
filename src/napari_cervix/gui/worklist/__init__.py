"""The Slides tab: the worklist of a directory, and its case list."""
