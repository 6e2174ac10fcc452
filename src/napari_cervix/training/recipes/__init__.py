"""Training recipes: the default one, and those of the two reproduced papers."""
