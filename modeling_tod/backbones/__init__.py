"""Stock encoders behind one interface, and the way from their checkpoints to ours."""
