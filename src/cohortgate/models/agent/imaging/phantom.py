"""Two networks with fixed weights, fit only for the synthetic films of `chest_films`."""

from cohortgate.models.agent.imaging.chest_films import GREYS, NOISE
from cohortgate.models.agent.imaging.ctr import THRESHOLD
from cohortgate.models.agent.imaging.masks import HEART, LEFT_LUNG, RIGHT_LUNG
from cohortgate.models.pytorch import torch

_BAND = 2 * NOISE + 0.5
_LEAST_SHARE_IN_BANDS = 0.9
_FLUID_SHARE = 0.02
"""The fluid's share of the lungs' area at which the score for an effusion is 0.5."""


class _Bands(torch.nn.Module):
    caveat = "This model reads synthetic films only."
    greys: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("greys", torch.tensor(list(GREYS.values())).float().view(1, -1, 1, 1))

    def tissues(self, films: torch.Tensor) -> dict[str, torch.Tensor]:
        """Return a logit for each tissue, positive where a pixel has its grey."""
        logits = _BAND - ((films / 1024 + 1) * 255 / 2 - self.greys).abs()
        # On a real film the bands would give numbers that mean nothing.
        if (logits.amax(1) > 0).float().mean((1, 2)).min() < _LEAST_SHARE_IN_BANDS:
            raise ValueError("it reads synthetic films only, and this is none. Configure a trained network")
        # An opening removes the thin lines that resizing leaves between two other greys.
        pool = torch.nn.functional.max_pool2d
        return dict(zip(GREYS, pool(-pool(-logits, 3, 1, 1), 3, 1, 1).unbind(1), strict=True))


class Segmenter(_Bands):
    targets = (LEFT_LUNG, RIGHT_LUNG, HEART)

    def forward(self, films: torch.Tensor) -> torch.Tensor:
        tissues = self.tissues(films)
        columns = films.shape[-1]
        leftwards = torch.arange(columns, device=films.device) - (columns - 1) / 2
        lungs = tissues["lung"]
        return torch.stack([lungs.minimum(leftwards), lungs.minimum(-leftwards), tissues["heart"]], 1)


class Classifier(_Bands):
    pathologies = ("Cardiomegaly", "Effusion")

    def forward(self, films: torch.Tensor) -> torch.Tensor:
        tissues = {name: logits > 0 for name, logits in self.tissues(films).items()}
        ratio = _span(tissues["heart"]) / _span(tissues["lung"])
        fluid = tissues["fluid"].sum((1, 2)) / tissues["lung"].sum((1, 2))
        return torch.stack([30 * (ratio - THRESHOLD), 3 * (fluid / _FLUID_SHARE - 1)], 1).sigmoid()


def _span(masks: torch.Tensor) -> torch.Tensor:
    """Return the number of columns from each mask's first to its last."""
    columns = masks.any(1)
    return ((columns.cumsum(1) > 0) & (columns.flip(1).cumsum(1).flip(1) > 0)).sum(1)
