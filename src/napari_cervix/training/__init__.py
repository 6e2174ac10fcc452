"""Training patch classifiers and screeners, with checkpoints, on one or several devices."""
