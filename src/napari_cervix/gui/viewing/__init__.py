"""Opening a slide and navigating it: the View tab and the navigator."""
