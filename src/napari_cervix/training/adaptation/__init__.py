"""Adapting a two-stage screener to a laboratory by refitting its linear head. Nothing here imports torch."""
