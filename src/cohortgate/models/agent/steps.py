"""Describe an agent's work in a few lines, for the terminal and the app."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cohortgate.core.errors import counted, listing
from cohortgate.models.agent.episode import Episode

Event = Mapping[str, Any]


def is_precomputed(result: object) -> bool:
    return isinstance(result, dict) and result.get("precomputed") is True


def heading(event: Event) -> str:
    """Return one line for an event, such as `tool_call · compute_ctr · 0.02 s`."""
    latency = event.get("latency_s")
    parts = [
        event["event"],
        event.get("tool") or event.get("model"),
        event.get("ok") is False and "failed",
        is_precomputed(event.get("result")) and "precomputed",
        event.get("cached") and "cached",
        latency is not None and f"{latency:.2f} s",
    ]
    return " · ".join(str(part) for part in parts if part)


def usage(events: Sequence[Event]) -> list[str]:
    """Return a line each for the tools called, the tokens and the cost. An unknown is never a zero."""
    tools = [
        event["tool"]
        + " (failed)" * (event.get("ok") is False)
        + " (precomputed)" * is_precomputed(event.get("result"))
        for event in events
        if event["event"] == "tool_call"
    ]
    called = f"Tools called: {', '.join(tools) or 'none'}"
    replies = [event for event in events if event["event"] == "llm_call"]
    if not replies:
        return [called, "Tokens and cost: none recorded, since no reply came from a language model"]

    def total(key: str) -> float | None:
        values = [reply.get(key) for reply in replies]
        return None if None in values else sum(filter(None, values))

    sent, received, cost = total("input_tokens"), total("output_tokens"), total("cost_usd")
    counts = "not reported" if sent is None or received is None else f"{sent:,} in and {received:,} out"
    price = "unknown. It needs token counts, price_in and price_out" if cost is None else f"${cost:.6f}"
    if cost is not None and (cached := sum(bool(reply.get("cached")) for reply in replies)):
        price += f", counting {counted(cached, 'cached call')} at the first price"
    return [called, f"Tokens: {counts}, in {counted(len(replies), 'model call')}", f"Cost: {price}"]


def remarks(episode: Episode) -> Iterator[str]:
    """Yield what a reader must know beside the answer, whatever the agent chose to say."""
    if saved := dict.fromkeys(call.tool for call in episode.calls if is_precomputed(call.result)):
        yield f"Precomputed: the results of {listing(saved)} were saved earlier, and no network ran now."
    read = [call.result for call in episode.calls if call.ok and isinstance(call.result, dict)]
    names = [own.get("image_id") or own.get("uid") for own in read]
    others = {episode.cases.id_of(str(name)) for name in names if name} - {episode.picked_case}
    if episode.picked_case and others:
        yield f"The agent read about {listing(sorted(others))}. The picked case is {episode.picked_case}."
