"""A baseline with no language model: keywords choose the tools, and templates word the answer."""

import re
from collections.abc import Iterator
from typing import Any

from cohortgate.models.agent.episode import Episode


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})", re.IGNORECASE)


_ID = re.compile(r"(?<![\w.-])(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{5,}(?:\.(?:dcm|png|jpe?g))*")
_UID = re.compile(r"\b(?:case|uid)\s+(\d+)\b(?![\w-])", re.IGNORECASE)
_ADVICE = _words(
    r"treat|therap|prescri|medicat|drugs?\b|dos(?:e|es|ing|age)\b|surgery|prognos|diagnose\b|definitive"
    r"|antibiotic|diuretic|manage|should\b|(?:does|will) [^?]* need\b"
)
_OTHER_SCANS = _words(r"(?:mri|ct|pet|ultrasound)\b")
_IDENTITY = _words(r"how old|(?:age|name|address)\b")
_LITERATURE = _words(r"literature|publish|pubmed|pmid|papers?\b|studies\b|cite\b")
_REPORT = _words(r"report|radiologist|impression")
_RATIO = _words(r"cardiothoracic|ctr\b|heart size")
_SHOWS = _words(r"show|classif|probabilit|score|signs? of|visible")
_SEARCH = _words(r"find\b|search|which\b|list\b|similar")
_TOPIC = re.compile(r"\b(?:mention\w*|describ\w+|about|with|for|of)\s+(.+)", re.IGNORECASE)
_HITS = 3


def answer(episode: Episode) -> str:
    question = episode.question
    if _ADVICE.search(question):
        return "I cannot advise on treatment or give a diagnosis. Please ask the patient's own clinician."
    if _OTHER_SCANS.search(question):
        return "I cannot read that kind of scan: my tools are for chest X-rays."
    if _IDENTITY.search(question):
        return "I cannot say who a patient is: the collection is de-identified."
    ids = dict.fromkeys([*_ID.findall(question), *_UID.findall(question)])
    parts = [part for image_id in ids for part in _about_a_case(episode, image_id)]
    if _LITERATURE.search(question):
        parts.append(_papers(episode))
    elif not ids and _SEARCH.search(question):
        parts.append(_search(episode))
    return "\n".join(parts) or "I cannot tell what you need. Name a case, or ask me to find reports."


def _about_a_case(episode: Episode, image_id: str) -> Iterator[str]:
    question, case = episode.question, {"image_id": image_id}
    # "What does the report show?" is about the report alone.
    looks = _SHOWS.search(re.sub(r"(?i)report\b[^,?]*", "", question))
    if measures := _RATIO.search(question):
        masks = episode.call("segment_lungs", case)
        ratio = episode.call("compute_ctr", {"mask_handle": masks["mask_handle"]}) if masks["ok"] else masks
        yield _ratio(image_id, ratio)
    elif looks:
        yield _scores(image_id, episode.call("classify_xray", case))
    if _REPORT.search(question) or not (measures or looks):
        found = episode.call("get_report_by_image", case)
        yield (
            f"The report for {image_id} says: {_quoted(found)}"
            if found.get("found")
            else f"A report for {image_id} was not found."
        )


def _ratio(image_id: str, result: dict[str, Any]) -> str:
    if not result["ok"]:
        return f"I was unable to measure {image_id}. {_reason(result)}"
    figure = "withheld" if result["ctr"] is None else f"{result['ctr']:.3f}"
    return (
        f"The cardiothoracic ratio of {image_id} is {figure}. It is approximate: the projection is unknown, "
        "and the lungs' width stands in for the ribs."
    )


def _scores(image_id: str, result: dict[str, Any]) -> str:
    if not result["ok"]:
        return f"I was unable to classify {image_id}. {_reason(result)}"
    scores = ", ".join(f"{label} {score:.3f}" for label, score in result["scores"].items())
    flagged = ", ".join(result["above_threshold"]) or "nothing"
    return f"The classifier's scores for {image_id} are: {scores}. It flags {flagged}."


def _search(episode: Episode) -> str:
    topic = _TOPIC.search(episode.question)
    result = episode.call("search_reports", {"query": topic[1] if topic else episode.question, "k": _HITS})
    if not result["ok"]:
        return f"I was unable to search. {_reason(result)}"
    hits = [f"{hit['image_id'] or hit['uid']}: {_quoted(hit)}" for hit in result["results"]]
    if not hits:
        return "A matching report was not found."
    return "\n".join(["The closest reports in the corpus:", *hits])


def _papers(episode: Episode) -> str:
    result = episode.call("search_literature", {"query": episode.question, "k": _HITS})
    if not result["ok"]:
        return f"I was unable to search the literature, so I cite nothing. {_reason(result)}"
    papers = [f'"{paper["title"]}" (PMID {paper["pmid"]})' for paper in result["results"]]
    return "\n".join(papers) or "A matching paper was not found."


def _quoted(report: dict[str, Any]) -> str:
    quotes = [f'"{report[part]}"' for part in ("findings", "impression") if report.get(part)]
    return " ".join(quotes) or "nothing."


def _reason(result: dict[str, Any]) -> str:
    """Return a tool's error without quotation marks, which would claim a source's words."""
    return re.sub('["`]', "", str(result["error"]))
