"""Stock encoders and decoders behind one interface, and the conversion of their checkpoints."""
