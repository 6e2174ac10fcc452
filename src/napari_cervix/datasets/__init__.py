"""Training data: exporting patches, reading labeled images, and splitting them without leakage."""
