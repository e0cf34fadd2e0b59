"""Read a reply as a person would: the option, the yes or no, or the words that it settles on."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cohortgate.clinical_text.choices import chosen_options, is_a_name
from cohortgate.clinical_text.layout import plain
from cohortgate.clinical_text.reading import Reading
from cohortgate.clinical_text.scopes import Stance
from cohortgate.llm.thoughts import split_thoughts
from cohortgate.tasks.vqa.questions import Question
from cohortgate.tasks.vqa.wording import (
    bare_yes_or_no,
    content,
    converted,
    is_number,
    spelling,
    tokens,
    unit_in,
)

_I = re.IGNORECASE
_MARKED = re.compile(
    r"<answer>(.*?)</answer>|\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}|<\|begin_of_box\|>(.*?)<\|end_of_box\|>"
    r"|\"answer\": *\"([^\"]*)\"",
    _I | re.DOTALL,
)
_STATED = re.compile(
    r"(?<!wrong )(?<!incorrect )\banswer(?: is\b:?| would be\b| ?:)\s*|答案(?:是|为|:):?\s*", _I
)
# "Actually" more often adds a remark. It corrects where a new answer follows.
_NEW_ANSWER = r"[ ,]*(?:(?:yes|no(?=,)|it is)\b|(?:\S+ ){0,2}\S+(?:\.|\n|$))|[^.\n]*\b(?:answer|so it) is\b"
_CORRECTED = re.compile(
    r"(?:^|(?<=[.,;!?\n-])) *(?:(?:no,? )?wait|correction|on second thoughts?|i mean"
    rf"|actually(?={_NEW_ANSWER}))\b[ ,:.-]*",
    _I,
)
_REFUSAL = re.compile(
    r"\b(?:cannot|unable to|not able to|not possible to|impossible to|no way to|will not|hard to)"
    r" (?:be )?(?:\w+ly )?(?:answer|determine|tell|say|provide|interpret|diagnose|assess|help|assist)"
    r"|\b(?:do not know|not sure|no idea|no image|not enough information)\b"
    r"|无法|不能(?:确定|判断)|不确定|不知道",
    _I,
)
# The shared rules read denials in English. These words also set aside what follows them.
_SET_ASIDE = re.compile(r"\b(?:than|cannot)\b|不是|没有", _I)
# A hedged answer is still an answer, unless the hedge is one of these.
_PASSED_OVER = re.compile(
    r"\b(?:less likely|be (?:excluded|ruled out)"
    r"|(?:is|are) (?:incorrect|wrong|not (?:the )?(?:answer|correct)))\b",
    _I,
)
_SUPPOSED = re.compile(r"\b(?:would|to (?:confirm|detect|diagnose|identify))\b", _I)
_BOUND = re.compile(r"\b(?:than|least|at most|up to|over|under)\b|[<>≤≥]", _I)
_DEFINITION = re.compile(r"\s*an? [\w ]+ (?:is an?|refers to|means)\b", _I)
_CLAUSE_END = re.compile(
    r"[,;:!\n。]|\.(?!\d)|(?<=\?)|\b(?:but|because|while)\b| - | (?=without\b)| (?:and|with) (?=no\b)", _I
)
# Not the stop of "E. Coli" or of a numbered list, nor one that a second answer follows.
_SENTENCE_END = re.compile(r"(?<=[.!])(?<!^\w\.)\s+(?!Or\b|Alternatively)(?=[A-Z])|。", re.MULTILINE)
_YES = re.compile(r"\b(?:yes|yep|yeah|yup)\b", _I)
# The "no" that answers, and not that of "no effusion".
_NO = re.compile(
    r"\bnope\b|\bno(?= *(?:[^\w\s-]|- |\n|$)| (?:or|and|it|there|this|the|they|i|because|since|as)\b)", _I
)


class Read(NamedTuple):
    text: str
    """What the reply was taken to say. It is empty if the reply settles on nothing."""
    correct: bool = False
    why_not: str = ""
    """Why it counts as unanswered."""


def read_reply(reply: str, question: Question) -> Read:
    answer, unfinished = split_thoughts(reply)
    if not (text := _final(answer)):
        return Read("", why_not="its thoughts never end" if unfinished else "it is empty")
    # A correction or a stated answer replaces what came before, if it settles on something itself.
    corrected = _after(_CORRECTED, text)
    if not question.is_yes_or_no:
        corrected = re.sub(r"^no[,.] ", "", corrected, flags=_I) if corrected != text else text
    parts = (_after(_STATED, corrected), corrected, text)
    if question.options:
        return _one(_options(corrected, question) or _options(text, question), question.answers[0], text)
    if question.is_yes_or_no:
        said = next(filter(None, (_yes_or_no(part, question.text) for part in parts)), set())
        return _one(said, bare_yes_or_no(question.answers[0]), text)
    return _short_answer(next(filter(None, parts)), question)


def _final(answer: str) -> str:
    """Return what the reply marks as its answer, or else all of it, without Markdown and LaTeX."""
    marked = ["".join(groups) for groups in _MARKED.findall(answer)]
    text = re.sub(r"\\(?:text|math)\w*\{([^{}]*)\}", r"\1", marked[-1] if marked else answer)
    text = re.sub(
        r"(?s)^.*(?:\bASSISTANT:|^Assistant:|\nAssistant:|\[/INST\])", "", text
    )  # An echoed prompt.
    text = re.sub(r"\$|\\[()\[\]]|</s>|<\|\w+\|>|<end_of_turn>", "", text)
    return "\n".join(filter(None, map(plain, text.splitlines())))


def _after(cue: re.Pattern[str], text: str) -> str:
    return cue.split(text)[-1].strip()


def _one(said: set[str], right: str | None, text: str) -> Read:
    if len(said) == 1:
        return Read(min(said), right in said)
    if said:
        return Read("", why_not=f"it gives {' and '.join(sorted(said))}")
    return Read("", why_not="it declines" if _REFUSAL.search(text) else "it chooses nothing")


def _options(text: str, question: Question) -> set[str]:
    options, stated = question.options, _after(_STATED, text)
    if re.fullmatch(r"\(?[A-J]\)?\.?", stated) and (letter := stated.strip("().")) in options:
        return {letter}
    if quoted := {letter for letter, own in options.items() if own and spelling(own) == spelling(stated)}:
        # Of options that have the same text, the reply has chosen whichever is right.
        return quoted & set(question.answers) or {min(quoted)}
    english = re.sub(r"(?:答案(?:是|为|:):?|选择?)\s*(?=[A-J](?![A-Za-z]))", " Answer: ", text).replace(
        "。", ". "
    )
    if letters := chosen_options(re.sub(r" (?:seems|appears)(?: to be)? ", " is ", english)):
        return letters if letters & options.keys() else set()
    if {spelling(own) for own in options.values()} >= {"yes", "no"}:
        said = _yes_or_no(stated, question.text)
        return {letter for letter, own in options.items() if spelling(own) in said}
    return _described(stated, options)


def _described(text: str, options: Mapping[str, str]) -> set[str]:
    """Return the options whose whole text the reply asserts, less those that are part of a longer one."""
    if whole := {letter for letter, own in options.items() if content(own) == content(text) != []}:
        return whole
    said = f" {' '.join(_asserted(text))} "
    phrases = {letter: f" {' '.join(words)} " for letter, own in options.items() if (words := content(own))}
    found = set()
    for letter in sorted(phrases, key=lambda letter: -len(phrases[letter])):
        if phrases[letter] in said:
            found.add(letter)
            said = said.replace(phrases[letter], " | ")
    return found


class _Clause(NamedTuple):
    text: str
    undenied: str
    """The text with what it denies masked, and likewise for what it doubts."""
    undoubted: str


def _clauses(text: str) -> Iterator[_Clause]:
    """Yield the clauses. The text is read whole, since a denial reaches across the commas of a list."""
    reading = Reading(text)
    undenied, undoubted = (reading.showing(Stance.ASSERTED, own) for own in (Stance.HEDGED, Stance.NEGATED))
    edges = [0, *(at for end in _CLAUSE_END.finditer(text) for at in end.span()), len(text)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if text[start:end].strip():
            yield _Clause(text[start:end], undenied[start:end], undoubted[start:end])


def _asserted(text: str) -> list[str]:
    """Return the words that the reply neither denies nor declines to judge."""
    kept = []
    for clause in _clauses(text):
        if not (_REFUSAL.search(clause.text) or _PASSED_OVER.search(clause.text)):
            kept += [*content(_SET_ASIDE.split(clause.undenied)[0]), "|"]
    return kept


def _yes_or_no(text: str, question: str) -> set[str]:
    text = re.sub(r"\(?\byes(?: or |/)no\b\)?[?:]", "", text, flags=_I)  # The instruction, echoed.
    clauses = list(_clauses(text))
    said = {word for word, pattern in (("yes", _YES), ("no", _NO)) if pattern.search(text)}
    said |= set(filter(None, (bare_yes_or_no(own.text) for own in clauses)))
    if len(said) > 1 or (said and not re.search(r"\b(?:not|cannot) (?:\w+ )?(?:yes|no)\b", text, _I)):
        return said
    if _REFUSAL.search(text):
        return set()
    if not (asked := set(content(question.partition("?")[0]))):
        return {"no"} if re.match(r"no\b", text, _I) else set()
    # "There is no effusion" answers "Is there an effusion?", and says nothing of "Is it normal?".
    if any(own.stance == Stance.NEGATED for own in Reading(question.partition("?")[0] + ".").scopes):
        return set()
    return set(filter(None, (_implied(clause, asked) for clause in clauses)))


def _implied(clause: _Clause, asked: set[str]) -> str | None:
    """Return the yes or no of a clause that restates the question's words."""
    words = content(clause.text)
    if not asked <= set(words) or clause.undoubted != clause.text or _DEFINITION.match(clause.text):
        return None
    places = [at for at, word in enumerate(words) if word in asked]
    if places[-1] - places[0] > len(asked) or _SUPPOSED.search(clause.text):
        return None
    if not asked <= set(content(clause.undenied)) or re.search("[不没无未]", clause.text):
        return "no"
    # "The effusion is not large" denies something else, and may or may not mean yes.
    return "yes" if clause.undenied == clause.text else None


def _short_answer(text: str, question: Question) -> Read:
    first = _SENTENCE_END.split(text)[0].rstrip(". ")
    if any(spelling(first) == spelling(answer) for answer in question.answers):
        return Read(first, correct=True)
    if _REFUSAL.search(text) and not set(_asserted(text)) - {"|", "am", "sorry", "抱", "歉"}:
        return Read("", why_not="it declines")
    if rivals := _rivals(question):
        said = set(_asserted(first))
        is_right = set(content(question.answers[0])) <= said
        if is_right and rivals & said:
            return Read("", why_not="it gives both alternatives")
        return Read(first, is_right)
    if not first:
        return Read("", why_not="it is empty")
    return Read(first, any(_matches(first, answer, question.text) for answer in question.answers))


def _rivals(question: Question) -> set[str]:
    """Return the words that name the wrong alternatives of a question such as "CT or MRI?"."""
    parts = re.split(r"\bor\b|还是", question.text.partition("?")[0], flags=_I)
    right, counts = set(content(question.answers[0])), Counter(content(question.text))
    if len(parts) != 2 or not right or not right <= counts.keys():
        return set()
    *listed, before = [[word for word in content(own) if counts[word] == 1] for own in parts[0].split(",")]
    after = [word for word in content(parts[1]) if counts[word] == 1]
    sides = [*listed[1:], before, after]
    return {own[0 if own is after else -1] for own in sides if own and right.isdisjoint(own)}


def _matches(text: str, answer: str, question: str) -> bool:
    """Return whether the text says the answer, and beyond it only repeats the question."""
    if re.fullmatch(r"[A-Za-z]", answer):
        letters = re.finditer(r"(?<![\w'-])[A-Za-z](?![\w'-])", text)
        return {own[0].upper() for own in letters if is_a_name(text, own.start())} == {answer.upper()}
    said, right, asked = content(text), content(answer), set(content(question))
    asked_unit = unit_in(content(question))
    if (unit := unit_in(right) or asked_unit) and sum(map(is_number, right)) == 1:
        said = converted(said, unit)
        if unit == asked_unit and not set(said) - asked - set(right):  # The question's unit goes unsaid.
            said.append(unit)
    if len(right) == 1 and is_number(right[0]) and len(tokens(answer)) == 1:
        numbers = {word for word in said if is_number(word)} - (asked - set(right))
        is_asserted = set(filter(is_number, content(text))) <= set(_asserted(text))
        return numbers == set(right) and is_asserted and not _BOUND.search(text)
    if {"left", "right"} <= set(right) or sum(map(is_number, right)) > 1:  # Here the order has a meaning.
        return [word for word in said if word in right or word not in asked] == right
    return bool(right) and set(right) <= set(said) <= {*right, *asked - {"not", "no", "or"}}
