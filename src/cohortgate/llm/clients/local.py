"""A chat model on this machine, through transformers. One that sees images, or one for text only."""

import hashlib
import io
import json
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from jinja2 import TemplateError
from PIL import Image
from safetensors import SafetensorError
from transformers.utils.hub import cached_file

from cohortgate.core.errors import InputError, listing
from cohortgate.llm.failures import CallError, Cause
from cohortgate.llm.messages import Question, Reply
from cohortgate.llm.spec import ModelSpec
from cohortgate.llm.thoughts import split_thoughts
from cohortgate.llm.weights import folder_version


class LocalClient:
    def __init__(self, spec: ModelSpec, key: str) -> None:
        self._spec = spec
        self._device = _usable_device(spec.device)
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            self._load()
        except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            raise InputError(
                f"{spec.model_id} cannot be loaded: {reason}. "
                "Check model_id and the network, or name a folder that holds the model."
            ) from None

    def ask(self, question: Question, settings: dict[str, Any]) -> Reply:
        inputs = self._inputs(question)
        prompt_tokens = inputs["input_ids"].shape[1]
        limit = settings.get("max_new_tokens", self._spec.max_tokens)
        if context := getattr(self._model.config.get_text_config(), "max_position_embeddings", None):
            if prompt_tokens >= context:
                message = f"the question has {prompt_tokens:,} tokens, but the model reads {context:,}"
                raise CallError(Cause.QUESTION, message)
            limit = min(limit, context - prompt_tokens)
        sampling = {"do_sample": bool(settings.get("temperature"))} | settings | {"max_new_tokens": limit}
        if not sampling.get("temperature"):
            sampling.pop("temperature", None)
        with torch.inference_mode(), torch.random.fork_rng(devices=[]):
            torch.manual_seed(_seed(question))
            try:
                output = self._model.generate(**inputs, **sampling)
            except (TypeError, ValueError) as error:
                raise CallError(Cause.QUESTION, str(error)) from None
        written = output[0, prompt_tokens:].tolist()
        ends = self._model.generation_config.eos_token_id
        return Reply(
            text=self._text(written).strip(),
            truncated=written[-1] not in (ends if isinstance(ends, list) else [ends]),
            model_version=self._version,
            prompt_tokens=prompt_tokens,
            completion_tokens=len(written),
        )

    def close(self) -> None:
        del self._model

    def _text(self, written: list[int]) -> str:
        """Decode a reply. Its thoughts go first, since their markers may be special tokens."""
        tokenizer = getattr(self._processor, "tokenizer", self._processor)
        whole: str = tokenizer.decode(written)
        answer, unfinished = split_thoughts(whole)
        if unfinished:
            return whole
        kept = written if answer == whole else tokenizer.encode(answer, add_special_tokens=False)
        return str(tokenizer.decode(kept, skip_special_tokens=True))

    def _load(self) -> None:
        spec = self._spec
        source: dict[str, Any] = {"trust_remote_code": False}
        self._version = folder_version(spec.model_id)
        name = str(Path(spec.model_id).expanduser()) if self._version else spec.model_id
        if self._version is None:
            # Every file is read at the commit that is reported, even if the branch moves meanwhile.
            found = cached_file(name, "config.json", revision=spec.revision)
            self._version = source["revision"] = Path(str(found)).parent.name
        config = transformers.AutoConfig.from_pretrained(name, **source)
        self._sees = type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        reader: Any = transformers.AutoProcessor if self._sees else transformers.AutoTokenizer
        self._processor = reader.from_pretrained(name, **source)
        if not self._processor.chat_template:
            raise ValueError("it has no chat template, so it is not a chat model")
        if hasattr(getattr(self._processor, "image_processor", None), "do_image_splitting"):
            self._processor.image_processor.do_image_splitting = spec.split_images
        kind: Any = (
            transformers.AutoModelForImageTextToText if self._sees else transformers.AutoModelForCausalLM
        )
        # Most CPUs emulate the 16-bit types, slowly.
        dtype = torch.float32 if self._device.type == "cpu" else "auto"
        model, loading = kind.from_pretrained(name, dtype=dtype, output_loading_info=True, **source)
        if missing := sorted(loading["missing_keys"]):  # transformers would fill them with random numbers.
            raise ValueError(f"its files lack the weights {listing(missing, limit=3)}")
        self._model = model.to(self._device)

    def _inputs(self, question: Question) -> Any:
        if question.images and not self._sees:
            raise InputError(f"{self._spec.model_id} reads text only, but a question has an image.")
        images = [Image.open(io.BytesIO(image)).convert("RGB") for image in question.images]
        system = [self._turn("system", question.system, [])] if question.system else []
        try:
            inputs = self._processor.apply_chat_template(
                [*system, self._turn("user", question.prompt, images)],
                add_generation_prompt=True,
                tokenize=True,
                return_dict=True,
                return_tensors="pt",
            )
        except (ValueError, TemplateError) as error:  # Such as a prompt that spells out the image token.
            raise CallError(Cause.QUESTION, str(error)) from None
        return inputs.to(self._device, dtype=self._model.dtype) if self._sees else inputs.to(self._device)

    def _turn(self, role: str, text: str, images: list[Image.Image]) -> dict[str, Any]:
        parts = [*({"type": "image", "image": image} for image in images), {"type": "text", "text": text}]
        return {"role": role, "content": parts if self._sees else text}


connect = LocalClient


def _usable_device(name: str) -> torch.device:
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError):
        raise InputError(f"device {name!r} is not available to torch. Name another, such as cpu.") from None


def _seed(question: Question) -> int:
    """Return a seed from the whole question. One seed for a trial would correlate its answers."""
    words = json.dumps([question.trial, question.system, question.prompt]).encode()
    return int.from_bytes(hashlib.sha256(b"".join([words, *question.images])).digest()[:8])
