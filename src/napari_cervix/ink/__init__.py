"""Detection of pen marks on a slide, and their conversion to regions."""
