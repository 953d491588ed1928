"""Readers of the formats in which people keep their own dialogues. `corpora/format_table.py` lists them."""
