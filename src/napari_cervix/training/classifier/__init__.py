"""Training a patch classifier, or comparing several, on labeled images."""
