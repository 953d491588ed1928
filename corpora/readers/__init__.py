"""One module per corpus layout. `corpora/formats.py` lists them."""
