"""How each kind of model answers a batch. Nothing here knows of HTTP."""
