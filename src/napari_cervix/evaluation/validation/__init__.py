"""The validation study: how far each reader and each model agree with the reference diagnoses of slides."""
