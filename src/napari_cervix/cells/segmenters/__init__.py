"""Methods that segment the nuclei and cytoplasm in one box of a slide."""
