"""How good PersonaSparse's replies are."""
