"""Load a network from a state dict, a TorchScript file or a `torch.export` archive."""

import pickle
from collections.abc import Mapping
from pathlib import Path

from cohortgate.core.errors import InputError, suggestion
from cohortgate.formats.case_files import expanded
from cohortgate.models.pytorch import torch
from cohortgate.models.segmentation.settings import Inference


def load_network(settings: Inference, device: torch.device) -> torch.nn.Module:
    """Load the network onto the device, in evaluation mode."""
    path = weights_file(settings.weights)
    if settings.network is not None:
        return _with_state(settings, path).to(device).eval()
    if path.suffix == ".pt2":
        return _exported(path, device)
    try:
        scripted: torch.nn.Module = torch.jit.load(path, map_location=device)  # type: ignore[no-untyped-call]
    except RuntimeError as error:
        raise InputError(
            f"{path} is not TorchScript ({str(error).splitlines()[0]}). For a state dict, add "
            "`network: {_target_: module.Class}`. End the name of a torch.export archive with .pt2."
        ) from None
    return scripted.eval()


def weights_file(weights: str) -> Path:
    path = expanded(weights)
    if not path.is_file():
        raise InputError(
            f"{path} is not a file. Correct `weights`, or get it with `dvc repro` or `dvc pull`."
        )
    return path


def _with_state(settings: Inference, path: Path) -> torch.nn.Module:
    network = settings.network
    if callable(network) and not isinstance(network, torch.nn.Module):
        network = network()
    if not isinstance(network, torch.nn.Module):
        raise InputError("`network` gives no torch module. Write it as `{_target_: module.Class, …}`.")
    load_state(network, path, settings.weights_key)
    return network


def load_state(network: torch.nn.Module, path: Path, key: str | None) -> None:
    """Load a state dict into the network. `key` is where it is, in a checkpoint that holds more."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, OSError, KeyError, IndexError):
        raise InputError(
            f"{path} is damaged, or holds more than tensors and plain values, and loading those could run "
            "code. Save it with `torch.save(network.state_dict(), path)`."
        ) from None
    if key:
        keys = list(map(str, state)) if isinstance(state, Mapping) else []
        if key not in keys:
            raise InputError(f"{path} has no key {key!r}. {suggestion(key, keys)}")
        state = state[key]
    try:
        network.load_state_dict(state)
    except (RuntimeError, TypeError) as error:
        raise InputError(
            f"{path} does not fit `network`. Correct its arguments, or set `weights_key` if the state dict "
            f"is inside a checkpoint.\n{str(error)[:800]}"
        ) from None


def _exported(path: Path, device: torch.device) -> torch.nn.Module:
    from torch.export.passes import move_to_device_pass

    try:
        program = torch.export.load(path)
    except Exception as error:  # Each part of the archive has errors of its own.
        raise InputError(f"{path} is not a torch.export archive ({error}). Export it again.") from None
    # An autocast or no_grad block becomes a graph of its own.
    parts = (part for part in program.graph_module.modules() if isinstance(part, torch.fx.GraphModule))
    for node in (node for part in parts for node in part.graph.nodes):
        schema = getattr(node.target, "_schema", None)
        if schema and ("dropout" in schema.name or "batch_norm" in schema.name):
            given = dict(zip((argument.name for argument in schema.arguments), node.args, strict=False))
            # Instance normalisation may be written as a batch's, with no running statistics.
            if given.get("train") or (given.get("training") and given.get("running_mean") is not None):
                raise InputError(f"{path} was exported in training mode. Call `eval()`, and export it again.")
    network: torch.nn.Module = move_to_device_pass(program, device).module()
    return network
