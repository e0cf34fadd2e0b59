"""A small 2D U-Net, which the reference training stage trains."""

from itertools import pairwise

from cohortgate.models.pytorch import torch


class UNet(torch.nn.Module):
    """A 2D U-Net from slices of any size to a logit for each class, the background first."""

    def __init__(self, *, classes: int, channels: int = 1, width: int = 8, depth: int = 3) -> None:
        """Build the layers, with `width` features at full size, doubling at each of `depth` halvings."""
        super().__init__()
        widths = [width << level for level in range(depth + 1)]
        self.first = _block(channels, width)
        self.down = torch.nn.ModuleList(_block(fine, coarse) for fine, coarse in pairwise(widths))
        self.up = torch.nn.ModuleList(_block(coarse + fine, fine) for coarse, fine in pairwise(widths[::-1]))
        self.last = torch.nn.Conv2d(width, classes, 1)

    def forward(self, slices: torch.Tensor) -> torch.Tensor:
        features = self.first(slices)
        skipped = []
        for block in self.down:
            skipped.append(features)
            features = block(torch.nn.functional.max_pool2d(features, 2, ceil_mode=True))
        for block in self.up:
            fine = skipped.pop()
            features = block(torch.cat([fine, torch.nn.functional.interpolate(features, fine.shape[2:])], 1))
        logits: torch.Tensor = self.last(features)
        return logits


def _block(inputs: int, outputs: int) -> torch.nn.Sequential:
    layers: list[torch.nn.Module] = []
    for given in (inputs, outputs):
        convolution = torch.nn.Conv2d(given, outputs, 3, padding=1, bias=False)
        layers += [convolution, torch.nn.BatchNorm2d(outputs), torch.nn.ReLU(inplace=True)]
    return torch.nn.Sequential(*layers)
