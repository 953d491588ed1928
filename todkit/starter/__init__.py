"""The starter: a trained TOD-BERT that ships in the package, as its difference from a pinned backbone."""
