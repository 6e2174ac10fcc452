"""Drawing and editing annotations: the Annotate tab, its tools and its layers."""
