"""What every dialogue tokenizer needs: a dialogue's messages, and ids for text that must stay text."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

Message = Mapping[str, Any]
Dialogue = str | Sequence[Message] | Mapping[str, Any]


def messages_of(dialogue: Dialogue) -> list[Message]:
    """The user and assistant messages of a record, a list of messages, or a string (one user turn).

    `system` is the agent when no message has the role `assistant`, and else an instruction, which is left out.
    """
    if isinstance(dialogue, str):
        return [{"role": "user", "content": dialogue}]
    messages = dialogue.get("messages") if isinstance(dialogue, Mapping) else dialogue
    if not isinstance(messages, Sequence) or not messages:
        raise ValueError('A dialogue is a string, a list of one or more messages, or a record with such "messages".')
    roles = []
    for number, message in enumerate(messages, 1):
        if not isinstance(message, Mapping) or not isinstance(message.get("content"), str):
            raise ValueError(f'Message {number} must look like {{"role": "user", "content": "Hello"}}: {message!r}')
        roles.append(str(message.get("role")).lower())
        if roles[-1] not in ("user", "assistant", "system"):
            raise ValueError(f'Message {number} has the role {message.get("role")!r}; use "user" or "assistant".')
    return [
        {**message, "role": "user" if role == "user" else "assistant"}
        for message, role in zip(messages, roles, strict=True)
        if role != "system" or "assistant" not in roles
    ]


class EncodesText:
    """Mixin for a tokenizer that must never turn what a user typed into a special token."""

    backend_tokenizer: Any
    _text_backend: Any = None
    _text_backend_tokens: Any = None

    def encode_texts(self, texts: Sequence[str]) -> list[list[int]]:
        """Ids of each text, with nothing added or cut. A typed "[SEP]" gives the ids of its characters."""
        return [encoding.ids for encoding in self._text_encodings(texts)]

    def _text_encodings(self, texts: Sequence[str]) -> list[Any]:
        # The shared backend's truncation and special-token flags change with each call, in any thread: use a copy.
        added = self.backend_tokenizer.get_added_tokens_decoder()
        if added != self._text_backend_tokens:
            backend = copy.deepcopy(self.backend_tokenizer)
            backend.no_truncation()
            backend.no_padding()
            self._text_backend, self._text_backend_tokens = backend, added
        self._text_backend.encode_special_tokens = True  # pickling forgets this flag
        return [self._text_backend.encode(text, add_special_tokens=False) for text in texts]
