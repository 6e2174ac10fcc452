"""The Screen tab, the heatmap and the gallery of findings."""
