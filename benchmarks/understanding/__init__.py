"""How accurately TOD-BERT names intents, entities, states and acts, and ranks replies."""
