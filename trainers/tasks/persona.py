"""PersonaSparse's two training stages."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, compress
from statistics import fmean

import torch
from torch import Tensor, nn

from ...dialogue import Json, Record
from ...errors import UsageError
from ...evaluation.generation import PersonaRule, reply_metrics, words
from ...evaluation.persona_rule import shows_persona
from ...modeling_tod.kernels.token_loss import IGNORE
from ...modeling_tod.persona_replies import generate_replies
from ...tokenization.personas import FACTS, as_persona, persona_of
from ..allocator import TrimHeap
from ..arguments import PersonaSparseTrainingArguments
from ..data.examples import CHECKED_DIALOGUES, Batch, Dialogues, Evaluated, Predicted, pad_tensors, warn_of_unknown_text
from ..data.persona_examples import Passage, Reply, ReplyExamples, TextExamples
from ..dialogue_trainer import DialogueTrainer
from ..evaluating import map_over_processes
from ..lora import plain_model
from ..parameter_groups import frozen_parts

logger = logging.getLogger(__name__)

_GENERATION_BATCH_SIZE = 32
_MIN_CALIBRATION_REPLIES = 10  # related and unrelated dev replies, to calibrate on
PersonaExamples = ReplyExamples | TextExamples


def _perplexity(loss: float) -> float:
    return math.exp(min(loss, 700))  # a larger exponent overflows


def _has_persona(batch: Batch) -> Tensor:
    return batch["persona_attention_mask"].any(1)[batch["reply_personas"]].bool()


class PersonaSparseTrainer(DialogueTrainer[PersonaExamples]):
    """Trains `PersonaSparseEncoderDecoder` on raw dialogues, or with `stage="lm"` on dialogues and strings.

    It adds the training data's attribute values to the tokenizer and the model. `persona_rule(reply, persona)` gives
    the label r to replies without a `persona_related` field, and measures the persona rate.
    """

    arguments_class = PersonaSparseTrainingArguments

    def __init__(self, *args: object, persona_rule: PersonaRule = shows_persona, **options: object) -> None:
        self.persona_rule = persona_rule
        super().__init__(*args, **options)  # type: ignore[arg-type]
        self.add_callback(TrimHeap)  # an encoder's steps need too little memory to repay its cost

    @property
    def loss_weights(self) -> dict[str, float]:
        return {"lm_loss": 1.0} if self.args.stage == "lm" else self.model.loss_weights

    @property
    def reads_lazily(self) -> bool:
        return self.args.stage == "persona"

    def stream_labels(self, record: Record) -> set[str] | None:
        """Return the attribute values of the dialogue's personas."""
        if self.args.stage == "lm" or not self.model.config.attribute_embeddings:
            return None
        pairs = (pair for each in (record["personas"] or {}).values() for pair in as_persona(each).items())
        return {f"{key}={value}" for key, values in pairs if key != FACTS for value in values}

    def check_model(self) -> None:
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
            examples = ReplyExamples(
                dialogues, tokenizer, self.persona_rule, self.args.replies, bool(config.lm_weight), config.fact_encoder
            )
            if examples.left_out:
                logger.warning("Left out %s of %d dialogues, which have no reply.", examples.left_out, len(dialogues))
            self._warn_of_cuts(examples)
        warn_of_unknown_text(examples, tokenizer, 0.01, "one that `todkit train lm` trains from scratch")
        if training and isinstance(examples, ReplyExamples):
            if config.attribute_embeddings:
                records = chain(examples.records(), self.splits.learnt_last)
                personas = (as_persona(p) for record in records for p in (record["personas"] or {}).values())
                tokenizer.learn_attributes(personas, self.args.min_attribute_count)
                self.model.fit_tokenizer(tokenizer)
            self._report_labels(examples)
        return examples

    def _warn_of_cuts(self, examples: ReplyExamples) -> None:
        tokenizer, spaced = self.processing_class, range(0, len(examples), max(len(examples) // CHECKED_DIALOGUES, 1))
        replies = [reply for index in spaced for passage in examples[0, index] for reply in passage.replies]
        personas = [tokenizer.persona_ids(reply.read_persona) for reply in replies]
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

    @contextmanager
    def during_training(self, resuming: bool) -> Iterator[Mapping[str, Json]]:
        stack = plain_model(self.model).transformer
        count = int(self.args.frozen_layer_share * len(stack.layers))
        if count and not self.model.config.pretrained_init:
            logger.info("No layer is frozen, as without pretrained_init the weights start at random.")
            count = 0
        # A table with no attribute values would learn nothing, and still draw gradients through the frozen layers.
        # LoRA puts a copy in its place, which would stay frozen afterwards.
        keeps_attributes = self.model.config.attribute_vocab_size > 1 or self.args.lora_rank
        # Without a chat format, replies end with a token that the backbone never had, whose embedding must be learnt.
        tokens = None if self.processing_class.turn_format else self.model.get_input_embeddings()
        learnt = (stack.gates, stack.attributes if keeps_attributes else None, tokens)
        tables = [each for each in stack.children() if isinstance(each, nn.Embedding) and each not in learnt]
        with frozen_parts([*tables, *stack.layers[:count]] if count else []):
            yield {}

    def head_rates(self) -> dict[nn.Module, float | None]:
        rate, usual = self.args.predictor_learning_rate, 2e-2 if self.model.config.predictor == "match" else None
        stack = plain_model(self.model).transformer
        gates = {} if stack.gates is None else {stack.gates: self.args.gate_learning_rate}
        return {stack.predictor: usual if rate is None else rate, **gates}

    def choose_thresholds(self) -> None:
        args, config = self.args, self.model.config
        wanted = config.predictor == "match" if args.calibrate_predictor is None else args.calibrate_predictor
        if wanted and args.stage == "persona" and config.fixed_alpha is None and (dev := self.dev_dialogues()):
            self.calibrate(dev)

    def calibrate(self, dialogues: Dialogues) -> None:
        """Scale and shift the predictor's logit, so that on these dialogues α is the chance that r is true."""
        from sklearn.linear_model import LogisticRegression  # slow to import

        def read(batch: Batch) -> Tensor:
            logits = self.model.get_encoder()(**self.on_device(batch)).alpha_logits.cpu()
            return torch.stack([logits, batch["persona_related"]], 1)[_has_persona(batch)]

        with self.accelerator.autocast():
            rows = torch.cat(map_over_processes(self, list(self.get_eval_dataloader(dialogues)), "Calibrating", read))
        if min(related := int(rows[:, 1].sum()), len(rows) - related) < _MIN_CALIBRATION_REPLIES:
            logger.warning("α is not calibrated: %d of the %d dev replies show the persona.", related, len(rows))
            return
        fitted = LogisticRegression().fit(rows[:, :1].numpy(), rows[:, 1].numpy())
        predictor, scale = plain_model(self.model).transformer.predictor, float(fitted.coef_[0, 0])
        if scale <= 0:
            logger.warning("α is not calibrated: on dev data the predictor is no better than chance.")
            return
        last = getattr(predictor, "score", predictor)
        for part in filter(None, (last, getattr(predictor, "fact", None))):
            part.weight.data *= scale
        last.bias.data.mul_(scale).add_(float(fitted.intercept_[0]))
        logger.info("Calibrated α on %d dev replies.", len(rows))

    def count_terms(self, batch: Batch) -> dict[str, int]:
        if "labels" not in batch:
            return {"lm_loss": int((batch["lm_labels"][:, 1:] != IGNORE).sum())}
        counts = {"reply_loss": int((batch["labels"] != IGNORE).sum())}
        if "lm_labels" in batch:
            is_term = batch["lm_labels"][batch["reply_contexts"], 1:] != IGNORE
            in_context = torch.arange(is_term.shape[1]) < batch["context_lengths"][:, None] - 1
            counts["lm_loss"] = int((is_term & in_context).sum())
        if self.model.config.fixed_alpha is None:
            counts["predictor_loss"] = int(_has_persona(batch).sum())
        return counts

    def evaluation_options(self) -> dict[str, bool | float | None]:
        return super().evaluation_options() | {"alpha": self.args.eval_alpha}

    def job_metrics(
        self, examples: PersonaExamples, losses: dict[str, float], evaluated: Evaluated
    ) -> dict[str, float]:
        """Return each metric over all replies, and with the prefix `related_` over the persona-related ones."""
        if self.args.stage == "lm":
            return {"perplexity": _perplexity(losses["lm_loss"])}
        nll, alpha = (torch.cat([outputs[name] for _, outputs in evaluated]) for name in ("reply_losses", "alpha"))
        tokens = torch.cat([(batch["labels"] != IGNORE).sum(1) for batch, _ in evaluated])
        related = torch.cat([batch["persona_related"] for batch, _ in evaluated])
        has_persona = torch.cat([_has_persona(batch) for batch, _ in evaluated])
        metrics: dict[str, float] = {}
        for prefix, chosen in (("", torch.ones_like(related)), ("related_", related)):
            metrics[f"{prefix}replies"] = int(chosen.sum())
            if chosen.any():
                metrics[f"{prefix}perplexity"] = _perplexity(float(nll[chosen].sum() / tokens[chosen].sum()))
                metrics[f"{prefix}alpha"] = float(alpha[chosen].mean())
        passages = (passage for batch, _ in evaluated for example in batch.examples for passage in example)
        word_count = sum(len(words(reply.text)) + 1 for passage in passages for reply in passage.replies)
        metrics["word_perplexity"] = _perplexity(float(nll.sum()) / word_count)
        is_predicted = self.args.eval_alpha is None and self.model.config.fixed_alpha is None
        if is_predicted and len(related[has_persona].unique()) == 2:
            from sklearn.metrics import roc_auc_score  # slow to import

            metrics["predictor_auc"] = float(roc_auc_score(related[has_persona], alpha[has_persona]))
        if self.args.predict_with_generate and isinstance(examples, ReplyExamples):
            self._written = self.write_replies(examples)
            metrics |= self.score_replies(*self._written) | self.rank_candidates(examples)
        return metrics

    def predictions(self, examples: PersonaExamples, evaluated: Evaluated) -> Predicted:
        """Return for each reply or text the likeliest id at each place, or the generated ids, and the true ids."""

        def likeliest(index: int) -> list[tuple[list[int], list[int]]]:
            batch = examples.collate([examples[0, index]])  # type: ignore[list-item]
            ids = self.model(**self.on_device(batch), alpha=self.args.eval_alpha, skip_logits=False).logits.argmax(-1)
            pairs = zip(ids.cpu(), batch["labels"] if "labels" in batch else batch["lm_labels"][:, 1:], strict=True)
            return [(own[: len(true)][true != IGNORE].tolist(), true[true != IGNORE].tolist()) for own, true in pairs]

        if self.args.predict_with_generate and self.args.stage == "persona":
            texts, replies = self._written
            rows = list(zip(self.processing_class.encode_texts(texts), (each.labels for each in replies), strict=True))
        else:
            rows = [
                row for part in map_over_processes(self, range(len(examples)), "Predicting", likeliest) for row in part
            ]
        return pad_tensors([own for own, _ in rows], IGNORE)[0], pad_tensors([true for _, true in rows], IGNORE)[0]

    def score_replies(self, texts: Sequence[str], references: Sequence[Reply]) -> dict[str, float]:
        metrics = {}
        for prefix, chosen in (("", [True] * len(texts)), ("related_", [reply.related for reply in references])):
            if kept := list(compress(references, chosen)):
                truths, personas = [reply.text for reply in kept], [reply.persona for reply in kept]
                scores = reply_metrics(list(compress(texts, chosen)), truths, personas, self.persona_rule)
                metrics.update({prefix + name: value for name, value in scores.items()})
        return metrics

    def rank_candidates(self, examples: ReplyExamples) -> dict[str, float]:
        """Return how often the true reply is likelier, token for token, than every other that its message lists."""

        def is_first(asked: Passage) -> float:
            (reply,) = asked.replies
            rivals = [
                reply._replace(labels=examples.labels(ids)) for ids in examples.tokenizer.encode_texts(reply.rivals)
            ]
            batch = examples.collate([[asked._replace(replies=[reply, *rivals])]])
            losses = self.model(**self.on_device(batch), **self.evaluation_options()).reply_losses.cpu()
            true, *others = (losses / (batch["labels"] != IGNORE).sum(1)).tolist()
            return float(true < min(others))

        passages = (passage for index in range(len(examples)) for passage in examples[0, index])
        asked = [each._replace(replies=[reply]) for each in passages for reply in each.replies if reply.rivals]
        return {"hits_at_1": 100 * fmean(map_over_processes(self, asked, "Ranking", is_first))} if asked else {}

    def write_replies(self, examples: ReplyExamples) -> tuple[list[str], list[Reply]]:
        """Generate a reply in place of each true one, with the model's `generation_config`. Gives both."""
        size = self.args.eval_batch_size

        def write(first: int) -> tuple[list[str], list[Reply]]:
            drawn = [examples[0, index] for index in range(first, min(first + size, len(examples)))]
            inputs, texts = self.on_device(examples.collate(drawn)), []
            encoded = self.model.get_encoder()(**inputs, alpha=self.args.eval_alpha)
            for start in range(0, len(encoded.alpha), _GENERATION_BATCH_SIZE):
                part = encoded.for_replies(slice(start, start + _GENERATION_BATCH_SIZE))
                generated = generate_replies(self.model, self.processing_class, part)
                texts += [own[0].answer["response"] for own in generated]
            return texts, [reply for example in drawn for passage in example for reply in passage.replies]

        parts = map_over_processes(self, range(0, len(examples), size), "Generating", write)
        return [text for texts, _ in parts for text in texts], [reply for _, replies in parts for reply in replies]
