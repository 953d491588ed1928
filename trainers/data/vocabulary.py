"""Say when a backbone cannot read the data."""

import logging

from transformers import PreTrainedTokenizerBase

from .examples import Examples

logger = logging.getLogger(__name__)

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CHECKED_DIALOGUES = 200


def warn_of_unknown_text(
    examples: Examples, tokenizer: PreTrainedTokenizerBase, above: float = 0.05, remedy: str = MULTILINGUAL
) -> None:
    """A vocabulary for another script gives the unknown token, or has single letters and spells out every word."""
    counts = examples.token_counts(tokenizer, CHECKED_DIALOGUES)
    tokens = {tokenizer.convert_ids_to_tokens(int(each)): counts[each] for each in counts.nonzero()[0]}
    spelt = sum(
        count for token, count in tokens.items() if token[:2] == "##" and len(token) == 3 and not token.isascii()
    )
    unknown, total = tokens.get(tokenizer.unk_token, 0), max(counts.sum(), 1)
    if unknown / total > above or spelt / total > 0.4:
        said = "%.0f%% of the tokens are unknown to the tokenizer%s. Start from a model of this language, such as %s."
        logger.warning(said, 100 * (unknown + spelt) / total, ", or single letters" * bool(spelt), remedy)
