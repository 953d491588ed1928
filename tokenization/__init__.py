"""Tokenizers: dialogues to token ids."""
