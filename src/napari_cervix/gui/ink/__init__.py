"""The Ink tab: pen marks, the paired scan and the regions."""
