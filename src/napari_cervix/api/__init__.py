"""The Python API: blocking calls over the jobs that the command line and the window run."""
