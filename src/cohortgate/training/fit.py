"""Train the U-Net on slices, keeping the weights of the epoch with the best validation Dice."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass

from cohortgate.core.errors import InputError
from cohortgate.execution.progress import track
from cohortgate.models.pytorch import torch
from cohortgate.training.counts import DiceCounts
from cohortgate.training.history import History
from cohortgate.training.recipe import Recipe

_WARM_UP = 0.1
"""The share of the steps over which the learning rate rises, before it falls along a cosine."""


@dataclass(frozen=True)
class Slices:
    images: torch.Tensor
    labels: torch.Tensor
    stems: Sequence[str]
    patients: Sequence[str]


def fit(
    network: torch.nn.Module,
    train: Slices,
    val: Slices,
    classes: Sequence[str],
    recipe: Recipe,
    history: History,
) -> dict[str, torch.Tensor]:
    """Train the network, and return the best state dict on the CPU. torch's generator draws the batches."""
    optimiser = torch.optim.Adam(network.parameters(), recipe.lr, foreach=True)
    steps = recipe.epochs * math.ceil(len(train.stems) / recipe.batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser,
        lambda step: min((step + 1) / (_WARM_UP * steps), (1 + math.cos(math.pi * step / steps)) / 2),
    )
    device = next(network.parameters()).device
    # Unweighted, a short training gives up the small organs.
    weights = train.labels.flatten().bincount(minlength=len(classes)).clamp(min=1).rsqrt().to(device)
    best: dict[str, torch.Tensor] = {}

    def loss_of(slices: Slices, batch: torch.Tensor, counts: DiceCounts) -> torch.Tensor:
        labels = slices.labels[batch].to(device).long()
        logits = network(slices.images[batch].to(device, memory_format=torch.channels_last)).contiguous()
        loss = _dice_and_cross_entropy(logits, labels, weights)
        stems, patients = ([names[at] for at in batch.tolist()] for names in (slices.stems, slices.patients))
        counts.update(logits, labels, stems, loss=loss, patients=patients)
        return loss

    for _ in track(range(recipe.epochs), "Training"):
        trained, validated, lr = DiceCounts(classes), DiceCounts(classes), optimiser.param_groups[0]["lr"]
        network.train()
        for batch in torch.randperm(len(train.stems)).split(recipe.batch_size):  # type: ignore[no-untyped-call]
            optimiser.zero_grad()
            torch.autograd.backward(loss_of(train, batch, trained))
            optimiser.step()
            schedule.step()
        network.eval()
        with torch.no_grad():
            for batch in torch.arange(len(val.stems)).split(recipe.batch_size):  # type: ignore[no-untyped-call]
                loss_of(val, batch, validated)
        if history.record(trained, validated, lr=lr):
            best = copy.deepcopy(network).cpu().state_dict()
    if not best:
        raise InputError(
            "The validation cases have no foreground, so the best epoch cannot be chosen. Put cases that "
            "hold a labelled structure in the validation split."
        )
    return best


def _dice_and_cross_entropy(
    logits: torch.Tensor, labels: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    """Return cross-entropy plus the whole batch's soft Dice loss, as most slices lack most classes."""
    log_probabilities = logits.log_softmax(1)
    probabilities = log_probabilities.exp()
    expected = torch.zeros_like(logits).scatter_(1, labels[:, None], 1)
    overlap, total = (probabilities * expected).sum((0, 2, 3)), (probabilities + expected).sum((0, 2, 3))
    dice = ((2 * overlap + 1) / (total + 1))[1:].mean()
    return torch.nn.functional.nll_loss(log_probabilities, labels, weights) + 1 - dice
