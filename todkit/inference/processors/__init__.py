"""Each task's text handling: from windows to a head's inputs, and from its outputs to answers."""
