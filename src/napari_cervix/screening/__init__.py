"""Running a model over a slide, to give a heatmap, findings and a report. `pipeline` lists the stages."""
