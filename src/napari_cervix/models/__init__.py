"""What a model is: its kind, card, directory, preprocessing and network. `inference` runs it."""
