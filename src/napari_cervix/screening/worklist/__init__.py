"""The worklist as data: an entry for each slide, its columns, sorting, filtering and export."""
