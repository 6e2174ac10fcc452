"""Images with annotated nuclei, on which a screener is trained and evaluated."""
