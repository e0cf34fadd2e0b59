"""Which lettered options a reply to a multiple-choice question chooses."""

import re

from cohortgate.clinical_text.layout import plain

LETTERS = "ABCDEFGHIJ"

_NOUN = r"(?:option|choice|letter)s?"
_VERB = r"(?:is|was|would|seems|fits|because|since|as|and|or|but|given|not)\b"
# A letter that is no word, initial or part of one: not "a mass", "I see", "B-lines", "e.g." or "E. coli".
_LETTER = (
    rf"(?<![\w'-])(?![ai] +(?!{_VERB})\w|i would)[a-j]"
    r"(?![\w']|-\w|\.[a-z]\.|\. ?(?:coli|diff)| (?:lines?|mode)\b)"
)
_MARKED = rf"(?:{_NOUN} +[(\[]?[a-j]\b[)\]]?|[(\[\"]?{_LETTER}[)\]\"]?)"
_STANDS = r"(?![)\]]? is (?:not|wrong|incorrect))"
# Bounded, since a model that loops on "A, A, A" would otherwise cost quadratic time.
_GROUP = rf"(?P<letters>{_MARKED}(?: *(?:,? *(?:and|or)\b|[,/&]) *{_MARKED}{_STANDS}){{0,9}})"
_STATED = [
    re.compile(words, re.IGNORECASE)
    for words in (
        r"(?:(?<!incorrect )(?<!wrong )\banswers?(?! [a-j] )"
        r"|\b(?:correct|best|right|final|likely) (?:option|choice"
        r"|diagnosis)s?|\bi(?: would| will)? (?:choose|select|pick|go with)|\\boxed)"
        rf"(?: is| are| would be)?(?:\\text|[\s:=>{{$\"-])*{_GROUP}",
        # After any other word the letter is part of a name, as in "Hepatitis A is the most likely".
        rf"(?:(?<!\w )|\b(?:so|thus|hence|therefore|that|think|believe|but|and|then) |(?={_NOUN} )){_GROUP}"
        r" (?:is|are) (?:the )?(?:correct|best|right answer|answer|most likely)\b"
        r"(?! (?:distract|wrong|incorrect|alternative))",
    )
]
_LABEL = re.compile(rf"^[\s#>-]*{_GROUP}(?:(?<=[)\]])|[.:,]| - | *$| (?={_VERB}))", re.I | re.MULTILINE)
_MENTION = re.compile(rf"(?=\b{_NOUN} |\([a-j]\)|(?<=is |so )(?-i:[A-J])[.)]){_GROUP}", re.IGNORECASE)
_RULED_OUT_BEFORE = re.compile(r"\b(?:not|than|nor|neither|unlike|instead of) (?:type )?\(?$", re.IGNORECASE)
_DOUBTED = re.compile(
    r"(?:\bwhether|\bneither|(?:not|n't) (?:think|believe|say|sure))\b(?:(?! but | so )[^.,;:\n])*$",
    re.IGNORECASE,
)
_SUPPOSED = re.compile(r"\bif\b[^.\n]{0,200} would (?:be|have been) [^.\n]*", re.IGNORECASE)
# "B is not right" rejects its option, but "B. The heart is not enlarged" only describes it.
_RULED_OUT_AFTER = re.compile(
    r"\)?(?: \([^()]*\))? (?:is|are|seems|can be) (?:not|unlikely|less likely|ruled out|excluded)\b"
    r"|[.:]?(?:(?! and | but )[^.,;\n])*?\b(?:incorrect|wrong)\b",
    re.IGNORECASE,
)
_LISTED = re.compile(r"(?:^|(?<=\s))\(?([A-J])[.):] +")


def listed_options(question: str) -> dict[str, str]:
    """Return the options that a text lists, by letter. They must run from A, and be two or more."""
    parts = _LISTED.split(question)
    options = {letter: text.strip() for letter, text in zip(parts[1::2], parts[2::2], strict=True)}
    is_list = len(options) > 1 and LETTERS.startswith("".join(options))
    return {letter: text.partition("\n")[0] for letter, text in options.items()} if is_list else {}


def chosen_options(reply: str, question: str = "") -> set[str]:
    """Return the letters that a reply chooses: "B. There is a pleural effusion" chooses B, and not A.

    The last stated answer decides, then the letter that opens the reply, then those that it names without
    ruling them out. A reply that is just the text of one of the question's options chooses that one.
    What the answer would be if things were otherwise gives way to any other stated or opening letter.
    """
    text = "\n".join(plain(line) for line in reply.splitlines() if line.strip())
    return _declared(_SUPPOSED.sub("", text)) or _declared(text) or _named(text, question)


def _declared(text: str) -> set[str]:
    statements = (found for pattern in _STATED for found in pattern.finditer(text))
    if stated := [found for found in statements if not _is_doubted(text, found.start("letters"))]:
        return _letters(max(stated, key=lambda found: found.end()))
    labels = list(_LABEL.finditer(text))
    if labels and labels[-1].end() == len(text) and len(labels[-1][0].strip()) <= len("(A)."):
        bare = all(found.end() == len(text) or text[found.end()] == "\n" for found in labels)
        return {letter for found in (labels if bare else labels[-1:]) for letter in _letters(found)}
    if labels and labels[0].start() == 0 and not _is_ruled_out(text, *labels[0].span("letters")):
        # A reply that goes straight on to the next option is listing them.
        if inline := listed_options(text.partition("\n")[0]):
            return set(inline)
        if len(labels) == 1 or text.count("\n", 0, labels[1].end("letters")) > 1:
            return _letters(labels[0])
    return set()


def _named(text: str, question: str) -> set[str]:
    mentions = (*_LABEL.finditer(text), *_MENTION.finditer(text))
    named = [found for found in mentions if not _is_ruled_out(text, *found.span("letters"))]
    return {letter for found in named for letter in _letters(found)} or {
        letter for letter, option in listed_options(question).items() if _words(option) == _words(text)
    }


def is_a_name(text: str, position: int) -> bool:
    """Return whether the letter there names something, as in "type A", and is not an article or ruled out."""
    if _is_ruled_out(text, position, position + 1):
        return False
    if not re.match(rf"[ai] +(?!{_VERB})\w", text[position : position + 40], re.IGNORECASE):
        return True
    before = text[max(position - 20, 0) : position]
    is_typed = re.search(rf"\b(?:{_NOUN}|type|grade|class|stage|category) $", before, re.IGNORECASE)
    return bool(is_typed or (text[position] == "A" and re.search(r"\w $", before)))


def _letters(found: re.Match[str]) -> set[str]:
    return set(re.findall(r"\b[A-J]\b", found["letters"].upper()))


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.lower()) if word not in ("a", "an", "the", "or")]


def _is_ruled_out(text: str, start: int, end: int) -> bool:
    before, after = text[max(start - 20, 0) : start], text[end : end + 120]
    return bool(_RULED_OUT_BEFORE.search(before) or _RULED_OUT_AFTER.match(after) or _is_doubted(text, start))


def _is_doubted(text: str, start: int) -> bool:
    return bool(_DOUBTED.search(text[max(start - 80, 0) : start]))
