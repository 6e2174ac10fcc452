"""Training or fine-tuning a screener on annotated fields."""
