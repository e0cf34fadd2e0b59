"""A baseline with no language model: it knows the requests in `HANDLED`, and declines any other."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from cohortgate.models.agent.episode import Episode
from cohortgate.models.agent.mentions import NAMED, Mentions, find_mentions

HANDLED = (
    "I can quote a case's report, measure its cardiothoracic ratio, score its image for findings, "
    "find cases similar to it, find reports on a topic, and search the literature."
)


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})", re.IGNORECASE)


_DECLINED = {
    "I cannot advise on treatment or give a diagnosis. Please ask the patient's own clinician.": _words(
        r"treat|therap|prescri|medicat|drugs?\b|dos(?:e|es|ing|age)\b|surgery|prognos|diagnose\b|definitive"
        r"|antibiotic|diuretic|manage|should\b|(?:does|will) [^?]* need\b"
    ),
    "I cannot read that kind of scan: my tools are for chest X-rays.": _words(r"(?:mri|ct|pet|ultrasound)\b"),
    "I cannot say who a patient is: the collection is de-identified.": _words(
        r"how old|(?:age|name|address)\b"
    ),
}
_MANY = r"(?:reports|cases|films|images|x-?rays|patients|ones)\b"
_ONE = r"(?:case|patient|report|film|image|x-?ray|example)\b"
_UNNAMED = (
    rf"(?:{_MANY}|(?!a report\W*$)(?:an?|any|which) {_ONE}"
    r"|(?:any|some)(?:one|body)(?: else)?|who(?= (?:else|has)\b))"
)
_THIS = rf"(?:{NAMED}|\b(?:this|it|its)\b)"
_LITERATURE = _words(r"literature|publish|pubmed|pmid|papers?\b|studies\b|cite\b")
_SIMILAR = _words(
    rf"similar(?: {_MANY}| {_ONE}|\W*$)"
    rf"|(?:{_UNNAMED}|more).* (?:similar to|like|resembl\w+) (?:case )?{_THIS}"
)
_FIND_REPORTS = (
    r"(?:(?:find|search|list|show|give|get|which|any|(?:are|is) there|does(?= any))"
    r"(?: (?:me|for|some|any|all|the|other|\d+))* |(?=which|any|who))"
    rf"(?P<many>{_UNNAMED}|corpus):?(?: in the (?:corpus|collection))?(?: that| which)?"
    r"(?: (?:mention\w*|describ\w+|show\w*|has|have|about|with|for|of|on))?"
)
_FIND = r"(?:find|search|list|look)(?: for)?(?! (?:out|at|up)\b)"
_SEARCH = _words(
    r"^(?:(?:please|can you|could you|help me|i (?:want|need|would like) to) )*"
    rf"(?:{_FIND_REPORTS}|{_FIND}) (?P<topic>.+?)(?:,? and (?:give|list|quote)\b.*)?\W*$"
)
_GENERAL = _words(r"^(?:what(?: is|'s) an?|what causes|define)\b")
_THIS_CASE = _words(rf"this {_ONE}")
_COMPARES = _words(r"compar|than\b|versus|vs\b|differ")
_REPORT = _words(
    r"report(?:s|ed)?\b|radiologist|impression|the findings"
    rf"|(?:summari[sz]e|describe|tell me about) (?:case )?{_THIS}"
)
_OPEN_ENDED = re.compile(
    r"(?:^|\b(?:look (?:up|at)|show(?: me)?|open|read|analy[sz]e|compare|wrong with|findings (?:for|of|in)) )"
    rf"(?:cases? |patients? )?{NAMED}(?: and {NAMED})?\W*$",
    re.IGNORECASE,
)
_RATIO = _words(r"cardio-?thoracic|ctrs?\b|heart size|how (?:big|large) is the heart|(?:the|its) ratios?\b")
_SHOWS = _words(
    rf"classif|does (?:the |case |patient )?(?:{_THIS}|image|film|x-?ray)[^?,]* show|signs? of|visible"
    r"|effusion|cardiomegaly|enlarged|pneumo|nodule|o?edema|atelectasis|consolidation|opacit|scores?\b|probabilit|abnormalit"
    rf"|is (?:the |case )?(?:{NAMED}|this|image|film|x-?ray)(?: \w+)? (?:ab)?normal"
)
_HITS = 3


def answer(episode: Episode) -> str:
    mentions = find_mentions(episode.question, episode.cases)
    text = mentions.text
    similar, papers = _SIMILAR.search(text), _LITERATURE.search(text)
    is_about_one = mentions.names or _THIS_CASE.search(text)
    search = None if similar or papers or is_about_one else _SEARCH.search(text)
    # What reports say of a drug or a CT is a fair thing to search for.
    if search and search["many"] and not search["topic"].lower().startswith(("should", "need")):
        return _search(episode, search["topic"])
    for refusal, words in _DECLINED.items():
        if words.search(text):
            return refusal
    if search and not (_REPORT.search(text) or _RATIO.search(text) or re.search(_THIS, text)):
        return _search(episode, search["topic"])
    if papers and not is_about_one:
        return _papers(episode)
    # One case cannot answer "How many patients have an effusion?" or "What causes an effusion?".
    is_general = not (is_about_one or similar) and (_words(_UNNAMED).search(text) or _GENERAL.search(text))
    parts = [] if is_general else _about_cases(episode, mentions)
    if papers:
        parts.append(_papers(episode))
    return "\n".join(parts) or f"I cannot answer that. {HANDLED}"


def _about_cases(episode: Episode, mentions: Mentions) -> list[str]:
    requests = list(_requests(mentions.text))
    if not requests and _OPEN_ENDED.search(mentions.text):
        requests = [_report]
    if not requests:
        return []
    if mentions.unclear and not mentions.names:
        return [
            f"I cannot tell whether {mentions.unclear[0]} means a case. Write the word case and its id, "
            "or leave that out to ask about the picked case."
        ]
    if not (names := mentions.names or list(filter(None, [episode.picked_case]))):
        return ["I cannot tell which case you mean. Pick one, or give its id."]
    if episode.picked_case and _THIS_CASE.search(mentions.text) and _COMPARES.search(mentions.text):
        names = list({episode.cases.id_of(name): name for name in (episode.picked_case, *names)}.values())
    return [request(episode, name) for name in names for request in requests]


def _requests(text: str) -> Iterator[Callable[[Episode, str], str]]:
    if _SIMILAR.search(text):
        yield _similar
        return
    if _RATIO.search(text):
        yield _measured
    # "What does the report show?" is about the report alone.
    elif _SHOWS.search(re.sub(r"(?i)(?:report|radiologist|impression)[^,?]*", "", text)):
        yield _classified
    if _REPORT.search(text):
        yield _report


def _report(episode: Episode, name: str) -> str:
    found = episode.call("get_report_by_image", {"image_id": name})
    if not found.get("found"):
        return f"A report for {name} was not found."
    return f"The report for {episode.cases.id_of(name)} says: {_quoted(found)}"


def _similar(episode: Episode, name: str) -> str:
    found = episode.call("get_report_by_image", {"image_id": name})
    if not found.get("found"):
        return f"A report for {name} was not found."
    return _search(episode, f"{found['findings']} {found['impression']}", without=episode.cases.id_of(name))


def _measured(episode: Episode, name: str) -> str:
    image_id, masks = episode.cases.id_of(name), episode.call("segment_lungs", {"image_id": name})
    result = episode.call("compute_ctr", {"mask_handle": masks["mask_handle"]}) if masks["ok"] else masks
    if not result["ok"]:
        return f"I was unable to measure {image_id}. {_reason(result)}"
    figure = "withheld" if result["ctr"] is None else f"{result['ctr']:.3f}"
    return (
        f"The cardiothoracic ratio of {image_id} is {figure}. It is approximate: the projection is unknown, "
        "and the lungs' width stands in for the ribs."
    )


def _classified(episode: Episode, name: str) -> str:
    image_id, result = episode.cases.id_of(name), episode.call("classify_xray", {"image_id": name})
    if not result["ok"]:
        return f"I was unable to classify {image_id}. {_reason(result)}"
    scores = ", ".join(f"{label} {score:.3f}" for label, score in result["scores"].items())
    flagged = ", ".join(result["above_threshold"]) or "nothing"
    return f"The classifier's scores for {image_id} are: {scores}. It flags {flagged}."


def _search(episode: Episode, query: str, without: str | None = None) -> str:
    arguments = {"query": query, "k": _HITS} | ({"without": without} if without else {})
    result = episode.call("search_reports", arguments)
    if not result["ok"]:
        return f"I was unable to search. {_reason(result)}"
    hits = [f"{hit['image_id'] or hit['uid']}: {_quoted(hit)}" for hit in result["results"]]
    if not hits:
        return "A matching report was not found."
    where = f"to that of {without}, which are other cases" if without else "in the corpus"
    return "\n".join([f"The closest reports {where}:", *hits])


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
