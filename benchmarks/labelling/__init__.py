"""How much the tools that find intents and wrong labels help."""
