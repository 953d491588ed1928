"""Readers of published corpora, and the corpora that have a name. `corpora/format_table.py` lists the readers."""
