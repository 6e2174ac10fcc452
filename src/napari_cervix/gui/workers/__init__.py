"""Background tasks and timers that keep the UI thread free."""
