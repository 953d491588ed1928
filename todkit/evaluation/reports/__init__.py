"""Pages and tables for people to read: a model's errors, and the intents found in logs."""
