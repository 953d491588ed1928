"""What decides an intent besides the head: stored examples, spelling, refusals, signs and contexts."""
