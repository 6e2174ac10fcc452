"""The demo workflow, and the synthetic slides that it and the tests use."""
