"""Long-running work as generators, and running it on threads or a cluster."""
