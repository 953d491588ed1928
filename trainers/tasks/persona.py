"""PersonaSparse's two training stages."""

import logging
import math
from collections.abc import Sequence
from itertools import compress

import torch

from ...errors import UsageError
from ...evaluation.generation import PersonaRule, reply_metrics
from ...evaluation.persona_rule import shows_persona
from ...modeling_tod.kernels.token_loss import IGNORE
from ...tokenization.personas import as_persona, persona_of
from ..arguments import PersonaSparseTrainingArguments
from ..data.examples import CHECKED_DIALOGUES, Batch, Dialogues, pad_rows, warn_of_unknown_text
from ..data.loaders import Evaluated
from ..data.persona_examples import Reply, ReplyExamples, TextExamples
from ..dialogue_trainer import DialogueTrainer
from ..evaluating import Predicted, shared_work

logger = logging.getLogger(__name__)

_REPLIES_AT_ONCE = 32
PersonaExamples = ReplyExamples | TextExamples


def _perplexity(loss: float) -> float:
    return math.exp(min(loss, 700))  # a larger exponent overflows


class PersonaSparseTrainer(DialogueTrainer[PersonaExamples]):
    """Trains `PersonaSparseEncoderDecoder` on raw dialogues, or with `stage="lm"` on dialogues and strings.

    It adds the training data's attribute values to the tokenizer and the model. `persona_rule(reply, persona)` gives
    the label r to replies without a `persona_related` field, and measures the persona rate.
    """

    arguments_class = PersonaSparseTrainingArguments

    def __init__(self, *args: object, persona_rule: PersonaRule = shows_persona, **options: object) -> None:
        self.persona_rule = persona_rule
        super().__init__(*args, **options)  # type: ignore[arg-type]

    @property
    def loss_weights(self) -> dict[str, float]:
        return {"lm_loss": 1.0} if self.args.stage == "lm" else self.model.loss_weights

    def set_up(self) -> None:
        if not hasattr(self.model, "fit_tokenizer") or not hasattr(self.processing_class, "persona_ids"):
            raise UsageError("PersonaSparseTrainer needs a PersonaSparseEncoderDecoder and a PersonaSparseTokenizer.")

    def build_examples(self, dialogues: Dialogues, training: bool) -> PersonaExamples:
        tokenizer, config = self.processing_class, self.model.config
        self.model.fit_tokenizer(tokenizer)
        if training:
            config.stage = self.args.stage
        examples: PersonaExamples
        if self.args.stage == "lm":
            examples = TextExamples(dialogues, tokenizer)
        else:
            examples = ReplyExamples(dialogues, tokenizer, self.persona_rule, self.args.replies, bool(config.lm_weight))
            if examples.left_out:
                logger.warning("Left out %s of %d dialogues, which have no reply.", examples.left_out, len(dialogues))
            self._warn_of_cuts(examples)
        warn_of_unknown_text(examples, tokenizer, 0.01, "one that `todkit train lm` trains from scratch")
        if training and isinstance(examples, ReplyExamples):
            if config.attribute_embeddings:
                personas = (as_persona(p) for record in examples.records() for p in (record["personas"] or {}).values())
                tokenizer.learn_attributes(personas, self.args.min_attribute_count)
                self.model.fit_tokenizer(tokenizer)
            self._report_labels(examples)
        return examples

    def _warn_of_cuts(self, examples: ReplyExamples) -> None:
        tokenizer, spaced = self.processing_class, range(0, len(examples), max(len(examples) // CHECKED_DIALOGUES, 1))
        replies = [reply for index in spaced for passage in examples[0, index] for reply in passage.replies]
        personas = [tokenizer.persona_ids(reply.persona) for reply in replies]
        for name, rows in (("persona", personas), ("reply", [reply.labels for reply in replies])):
            limit = tokenizer.windows[field := f"max_{name}_length"]
            if cut := sum(len(row) == limit for row in rows):
                logger.warning(
                    "In %d of %d replies checked, the %s is cut at %s (%d).", cut, len(rows), name, field, limit
                )

    def _report_labels(self, examples: ReplyExamples) -> None:
        replies = with_persona = related = 0
        for record in examples.sample if examples.is_sampled else examples.records():
            for position in examples.reply_positions(record):
                message = record["messages"][position]
                persona = persona_of(record, message)
                replies, with_persona = replies + 1, with_persona + bool(persona)
                related += examples.is_related(message, persona)
        self.persona_related_share, kind = related / max(replies, 1), "sampled" if examples.is_sampled else "training"
        counts = f"{related} of {replies} {kind} replies ({self.persona_related_share:.1%}) are persona-related"
        if related:
            logger.info("%s; %d have a persona.", counts, with_persona)
        elif with_persona:
            logger.warning(
                "%s, so α cannot be learnt. Label some with persona_related, or pass a persona_rule.", counts
            )
        else:
            logger.warning('%s: no responder has a persona. Key "personas" by speaker or role.', counts)

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "train_loss" in logs and self.args.stage == "persona":
            logs["persona_related_share"] = self.persona_related_share
        super().log(logs, start_time)

    def count_terms(self, batch: Batch) -> dict[str, int]:
        if "labels" not in batch:
            return {"lm_loss": int((batch["lm_labels"][:, 1:] != IGNORE).sum())}
        counts = {"reply_loss": int((batch["labels"] != IGNORE).sum())}
        if "lm_labels" in batch:
            counts["lm_loss"] = int((batch["context_lengths"] - 1).sum())
        if self.model.config.fixed_alpha is None:
            counts["predictor_loss"] = int(batch["persona_attention_mask"].any(1)[batch["reply_personas"]].sum())
        return counts

    def evaluation_options(self) -> dict[str, bool | float | None]:
        return super().evaluation_options() | {"alpha": self.args.eval_alpha}

    def job_metrics(
        self, examples: PersonaExamples, losses: dict[str, float], evaluated: Evaluated
    ) -> dict[str, float]:
        """Each metric over all replies, and with the prefix `related_` over the persona-related ones."""
        if self.args.stage == "lm":
            return {"perplexity": _perplexity(losses["lm_loss"])}
        columns = [
            (
                outputs.reply_losses,
                (batch["labels"] != IGNORE).sum(1),
                batch["persona_related"],
                batch["persona_attention_mask"].any(1)[batch["reply_personas"]].bool(),
                outputs.alpha,
            )
            for batch, outputs in evaluated
        ]
        surprise, tokens, related, has_persona, alpha = map(torch.cat, zip(*columns, strict=True))
        metrics: dict[str, float] = {}
        for prefix, chosen in (("", torch.ones_like(related)), ("related_", related)):
            metrics[f"{prefix}replies"] = int(chosen.sum())
            if chosen.any():
                metrics[f"{prefix}perplexity"] = _perplexity(float(surprise[chosen].sum() / tokens[chosen].sum()))
                metrics[f"{prefix}alpha"] = float(alpha[chosen].mean())
        is_predicted = self.args.eval_alpha is None and self.model.config.fixed_alpha is None
        if is_predicted and len(related[has_persona].unique()) == 2:
            from sklearn.metrics import roc_auc_score  # slow to import

            metrics["predictor_auc"] = float(roc_auc_score(related[has_persona], alpha[has_persona]))
        if self.args.predict_with_generate and isinstance(examples, ReplyExamples):
            self._written = self.write_replies(examples)
            metrics |= self.score_replies(*self._written)
        return metrics

    def predictions(self, examples: PersonaExamples, evaluated: Evaluated) -> Predicted:
        """For each reply or text, the likeliest id at each place, or the generated ids, and the true ids."""

        def likeliest(index: int) -> list[tuple[list[int], list[int]]]:
            batch = examples.collate([examples[0, index]])  # type: ignore[list-item]
            ids = self.model(**self.on_device(batch), alpha=self.args.eval_alpha, skip_logits=False).logits.argmax(-1)
            pairs = zip(ids.cpu(), batch["labels"] if "labels" in batch else batch["lm_labels"][:, 1:], strict=True)
            return [(own[: len(true)][true != IGNORE].tolist(), true[true != IGNORE].tolist()) for own, true in pairs]

        if self.args.predict_with_generate and self.args.stage == "persona":
            texts, replies = self._written
            rows = list(zip(self.processing_class.encode_texts(texts), (each.labels for each in replies), strict=True))
        else:
            rows = [row for part in shared_work(self, range(len(examples)), "Predicting", likeliest) for row in part]
        return pad_rows([own for own, _ in rows], IGNORE), pad_rows([true for _, true in rows], IGNORE)

    def score_replies(self, texts: Sequence[str], references: Sequence[Reply]) -> dict[str, float]:
        metrics = {}
        for prefix, chosen in (("", [True] * len(texts)), ("related_", [reply.related for reply in references])):
            if kept := list(compress(references, chosen)):
                truths, personas = [reply.text for reply in kept], [reply.persona for reply in kept]
                scores = reply_metrics(list(compress(texts, chosen)), truths, personas, self.persona_rule)
                metrics.update({prefix + name: value for name, value in scores.items()})
        return metrics

    def write_replies(self, examples: ReplyExamples) -> tuple[list[str], list[Reply]]:
        """Generate a reply in place of each true one, with the model's `generation_config`. Gives both."""
        size = self.args.eval_batch_size

        def write(first: int) -> tuple[list[str], list[Reply]]:
            drawn = [examples[0, index] for index in range(first, min(first + size, len(examples)))]
            inputs, texts = self.on_device(examples.collate(drawn)), []
            encoded = self.model.get_encoder()(**inputs, alpha=self.args.eval_alpha)
            for start in range(0, len(encoded.alpha), _REPLIES_AT_ONCE):
                part = encoded.for_replies(slice(start, start + _REPLIES_AT_ONCE))
                # The encoder has applied the mask already, but `generate` warns when it is given none.
                written = self.model.generate(encoder_outputs=part, attention_mask=part.context_lengths[:, None] > 0)
                texts += [self.processing_class.decode_reply(each) for each in written]
            return texts, [reply for example in drawn for passage in example for reply in passage.replies]

        parts = shared_work(self, range(0, len(examples), size), "Generating", write)
        return [text for texts, _ in parts for text in texts], [reply for _, replies in parts for reply in replies]
