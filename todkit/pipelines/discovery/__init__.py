"""The steps from unlabelled dialogues to named groups of requests. `todkit.discover_intents` takes them in order."""
