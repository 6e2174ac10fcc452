"""Reading and writing files: atomic writes, JSON records, SQLite, tables, HTML and the log."""
