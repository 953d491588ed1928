"""Attention, dropout and the token loss, in the forms that are fastest on each device."""
