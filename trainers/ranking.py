"""In-batch negatives beyond one forward pass: from other processes, and from batches larger than memory."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ..modeling_tod.losses.pretraining import rcl_loss, similarity_scores
from .data.examples import Batch
from .job_trainer import JobTrainer
from .processes import all_gather, loss_shares

VECTORS = ("context_vectors", "response_vectors")


def count_pairs(batch: Batch) -> int:
    """Return the number of contexts, or 0 for a lone one with no negatives."""
    pairs = int(batch["turn_mask"].sum()) if "turn_mask" in batch else len(batch["input_ids"])
    return pairs if len(batch["response_input_ids"]) > 1 else 0


def _vectors(outputs: Sequence[Mapping[str, Tensor]]) -> list[Tensor]:
    return [torch.cat([each[name] for each in outputs]).float() for name in VECTORS]


@dataclass
class Ranking:
    """Computes a step in which the loss `name` ranks each context's response among all the responses of a batch.

    Under `mini_batch_size` it caches gradients (Gao et al. 2021, arXiv 2101.06983): a pass without a graph gives every
    vector, the loss gives the vectors' gradients, and a second pass carries them into the weights, part by part.
    """

    trainer: JobTrainer
    name: str

    def is_needed(self, batch: Batch) -> bool:
        is_too_large = len(batch["input_ids"]) > (self.trainer.args.mini_batch_size or math.inf)
        return is_too_large or (self.trainer.gathers_negatives and "response_input_ids" in batch)

    def shares(self, model: nn.Module, inputs: Batch, batch: Batch, totals: Mapping[str, float]) -> dict[str, Tensor]:
        """Return a batch's share of each loss. `inputs` is `batch` on the device."""
        if size := self.trainer.args.mini_batch_size:  # also for one part, as processes must meet in the same order
            return self._cached_shares(model, batch, totals, math.ceil(len(batch["input_ids"]) / size))
        outputs = model(**inputs, **self.trainer.vector_options)
        ranking = self._ranking_share(_vectors([outputs]), batch, totals)
        return self._other_shares(outputs, batch, totals) | {self.name: ranking}

    def _other_shares(self, means: Mapping[str, Tensor], batch: Batch, totals: Mapping[str, float]) -> Batch:
        counts = {name: count for name, count in self.trainer.count_terms(batch).items() if name != self.name}
        return loss_shares(means, counts, totals)

    def _ranking_share(self, vectors: list[Tensor], batch: Batch, totals: Mapping[str, float]) -> Tensor:
        (contexts, responses), config = vectors, self.trainer.model.config
        rows = zip(batch["response_input_ids"], batch["response_attention_mask"].bool(), strict=True)
        texts = [tuple(ids[mask].tolist()) for ids, mask in rows]
        pairs: float = count_pairs(batch)
        if self.trainer.gathers_negatives:  # everyone's true responses come first, and then their extra negatives
            everyone = all_gather((len(contexts), texts))
            joined = [(place >= true, text) for true, own in everyone for place, text in enumerate(own)]
            order = sorted(range(len(joined)), key=lambda row: joined[row][0])
            contexts, texts = self._gather_vectors(contexts), [joined[row][1] for row in order]
            responses = self._gather_vectors(responses)[self.trainer.on_device(torch.tensor(order))]
            pairs = len(contexts) / len(everyone)
        numbers = {text: number for number, text in enumerate(texts)}
        groups = self.trainer.on_device(torch.tensor([numbers[text] for text in texts]))
        scores = similarity_scores(contexts, responses, config.similarity, config.temperature)
        loss = rcl_loss(scores, config.symmetric_loss, groups if config.mask_equal_responses else None)
        return loss * (pairs and pairs / totals[self.name])

    def _gather_vectors(self, own: Tensor) -> Tensor:
        """Return the vectors of all processes.

        Each process computes the whole loss, and so the whole gradient of its own vectors, also where they serve as
        another's negatives. That is multiplied by the number of processes, as their gradients are then averaged.
        """
        counts = all_gather(len(own))
        padded = pad(own.detach(), (0, 0, 0, max(counts) - len(own)))[None]
        parts = [part[:count] for part, count in zip(self.trainer.accelerator.gather(padded), counts, strict=True)]
        parts[self.trainer.args.process_index] = own.detach() + len(parts) * (own - own.detach())
        return torch.cat(parts)

    def _cached_shares(self, model: nn.Module, batch: Batch, totals: Mapping[str, float], count: int) -> Batch:
        """Run the backward pass of all parts but the last, which the result carries, so that processes sync once."""
        trainer, device = self.trainer, self.trainer.args.device
        pieces = {name: tensor.tensor_split(count) for name, tensor in batch.items() if not name.endswith("layout")}
        parts = [{name: each[number] for name, each in pieces.items()} for number in range(count)]
        inputs = [trainer.on_device(trainer.model.planned(part)) for part in parts]
        done: dict[str, Tensor] = {}
        gradients: list[Sequence[Tensor]] = []
        if "response_input_ids" in batch:
            # The generators are put back, so that the second pass draws the same dropout masks.
            with torch.no_grad(), torch.random.fork_rng([device] * (device.type != "cpu"), device_type=device.type):
                first = [model(**part, **self.trainer.vector_options) for part in inputs]
            vectors = [each.requires_grad_() for each in _vectors(first)]
            ranking = self._ranking_share(vectors, batch, totals)
            done[self.name] = ranking.detach()
            of_contexts, of_responses = torch.autograd.grad(ranking, vectors)
            gradients = [
                of_contexts.split([len(each.context_vectors) for each in first]),
                of_responses.split([len(each.response_vectors) for each in first]),
            ]

        def shares(number: int) -> dict[str, Tensor]:
            outputs = model(**inputs[number], **self.trainer.vector_options)
            own = self._other_shares(outputs, parts[number], totals)
            if gradients:  # a term whose value is 0, and whose gradient is the cached one
                pairs = zip(_vectors([outputs]), gradients, strict=True)
                carrier = torch.stack([(each * cached[number]).sum() for each, cached in pairs]).sum()
                own[self.name] = carrier - carrier.detach()
            return {name: share + done.get(name, 0) for name, share in own.items()}

        for number in range(count - 1):
            with trainer.accelerator.no_sync(model):
                so_far = shares(number)
                trainer.accelerator.backward(trainer.weighted_sum(so_far))
            done = {name: share.detach() for name, share in so_far.items()}
        return shares(count - 1)
