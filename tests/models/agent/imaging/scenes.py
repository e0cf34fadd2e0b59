import numpy as np
import torch

from cohortgate.models.agent.episode import Episode
from cohortgate.models.agent.imaging import Film, NetworkSettings, imaging_tools

PHANTOM = "cohortgate.models.agent.imaging.phantom"
CLASSIFIER, SEGMENTER = ({"factory": f"{PHANTOM}.{name}"} for name in ("Classifier", "Segmenter"))


def caller(work, films=(), classifier=CLASSIFIER, segmenter=SEGMENTER):
    networks = (given and NetworkSettings.parse(given, source="test") for given in (classifier, segmenter))
    episode = Episode("", {tool.name: tool for tool in imaging_tools(dict(films), *networks, work)})
    return lambda name, **arguments: episode.call(name, arguments)


def one_film(folder, image, name="film.png", projection=None):
    image.save(folder / name)
    return {"film": Film(folder / name, projection)}


def saved_masks(work, handle):
    with np.load(work / "masks" / f"{handle}.npz") as saved:
        return dict(zip(saved["targets"].tolist(), saved["masks"], strict=True))


class Constant(torch.nn.Module):
    def __init__(self, pathologies, scores):
        super().__init__()
        print("Downloading weights...")
        self.pathologies, self.scores = pathologies, torch.tensor([scores])

    def forward(self, films):
        return self.scores


class Recorder(torch.nn.Module):
    """Finds a heart wherever the film is bright, and keeps what it was given."""

    targets = ("Heart",)
    given = None

    def forward(self, films):
        Recorder.given = films
        return films


class Brightness(torch.nn.Module):
    pathologies = ("Bright",)

    def __init__(self):
        super().__init__()
        self.register_buffer("gain", torch.tensor(1.0))

    def forward(self, films):
        return self.gain * (films.mean((2, 3)) / 2048 + 0.5)
