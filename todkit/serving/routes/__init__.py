"""The interfaces that the server speaks: its own, Rasa's and OpenAI's."""
