"""Cosine similarity of sentence embeddings: a transformer's tokens, averaged."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cohortgate.core.errors import InputError
from cohortgate.execution.progress import track
from cohortgate.models.retrieval.ranking import RankedDocuments

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_MAX_TOKENS, _BATCH, _LEAST_COSINE = 256, 32, 0.35


class Encoder:
    def __init__(self, model_id: str = MINILM, device: str = "cpu") -> None:
        try:
            import transformers
            from safetensors import SafetensorError

            from cohortgate.models.pytorch import device_named
        except ImportError:
            raise InputError(
                "Dense retrieval needs transformers and PyTorch. Run `pip install 'cohortgate[local]'`."
            ) from None
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self._device = device_named(device)
        name = str(Path(model_id).expanduser())
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model = transformers.AutoModel.from_pretrained(name, trust_remote_code=False)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            raise InputError(
                f"{model_id} cannot be loaded: {reason}. "
                "Check model_id and the network, or name a folder that holds the model."
            ) from None
        self._model = model.to(self._device).eval()

    def embed(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """Return one row of unit length for each text."""
        from cohortgate.models.pytorch import torch

        batch = self._tokenizer(
            list(texts), padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
        ).to(self._device)
        with torch.inference_mode():
            sums = (self._model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(dim=1)
            return torch.nn.functional.normalize(sums.cpu().double(), dim=1).numpy()


class Dense:
    def __init__(self, texts: Sequence[str], encoder: Encoder) -> None:
        self._encoder = encoder
        # Equal texts share one vector, so they tie exactly; and texts of like length need little padding.
        distinct = sorted(set(texts), key=lambda text: (len(text), text))
        batches = [distinct[start : start + _BATCH] for start in range(0, len(distinct), _BATCH)]
        self._vectors = np.vstack([encoder.embed(batch) for batch in track(batches, "Embedding reports")])
        rows = {text: row for row, text in enumerate(distinct)}
        self._rows = np.array([rows[text] for text in texts])

    def rank(self, query: str, depth: int | None = None, *, hits_only: bool = False) -> RankedDocuments:
        cosines = self._vectors @ self._encoder.embed([query])[0]
        ranking = RankedDocuments.by_score(cosines[self._rows], depth)
        return ranking.where(ranking.scores >= _LEAST_COSINE) if hits_only else ranking
