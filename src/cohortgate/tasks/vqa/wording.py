"""The words of a short answer, in a form in which two answers can be compared."""

import re
import unicodedata

NUMBER = r"(?:(?<![\w.)])-)?(?:\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
_TOKEN = re.compile(rf"{NUMBER}|[\u4e00-\u9fff]|[^\W\d_\u4e00-\u9fff]+|[<>≤≥]|\+(?!\d)")
_NUMERALS = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {
    word: str(n) for words in (_NUMERALS.split(), "零一二三四五六七八九十") for n, word in enumerate(words)
}
_FILLER = re.compile(
    r"a|an|the|this|these|that|it|its|there|is|are|was|were|be|been|do|does|has|have|can|you|i|of|in|on|at"
    r"|to|and|any|image|picture|scan|shows?|shown|seen?|visible|present|appears?|located|evidence|signs?"
    r"|patient|s|side|sided|answer|likely|most|[的是这该了个张图片像中在为和部吗]"
)
_UNITS = {
    "mm": ("length", 1), "cm": ("length", 10), "m": ("length", 1000), "inch": ("length", 25.4),
    "ml": ("volume", 1), "cc": ("volume", 1), "l": ("volume", 1000),
    "mg": ("mass", 1), "g": ("mass", 1e3), "kg": ("mass", 1e6),
    "minute": ("time", 1), "hour": ("time", 60), "day": ("time", 1440), "week": ("time", 10080),
    "month": ("age", 1), "year": ("age", 12),
}  # fmt: skip
_SPELLED_UNIT = re.compile(
    r"(?<![a-z])(?:(m)illi|(c)enti|(k)ilo)?(?:(m)et(?:er|re)|(l)it(?:er|re)|(g)ram)s?\b"
)
_YES = re.compile(r"yes|yep|yeah|yup|true|是的?|对的?|有|包含|存在|可以|能")
_NO = re.compile(r"no|nope|nah|false|否|无|没有|不(?:是的?|对|包含|存在|可以|能)")


def tokens(text: str) -> list[str]:
    """Return the words in lower case, with numbers as plain digits. A Chinese character is a word."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-").replace("两", "二")
    text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", re.sub(r"\bx[- ]ray", "xray", text))
    text = _SPELLED_UNIT.sub(r"\1\2\3\4\5\6", text).replace("inches", "inch")
    return [
        f"{float(word):.12g}" if is_number(word) else _DIGITS.get(word, word) for word in _TOKEN.findall(text)
    ]


def is_number(word: str) -> bool:
    return re.fullmatch(NUMBER, word) is not None


def content(text: str) -> list[str]:
    """Return the words that carry meaning, in the singular. The A of "hepatitis A" is one of them."""
    words = tokens(re.sub(r"(?<=\w )(?:A\b|a(?=[.,]|$))", "\u03b1\u03b1", text))
    kept = [word for word in words if not _FILLER.fullmatch(word)]
    return [re.sub(r"(?<=\w\w[^sui])s$", "", word) for word in kept]


def unit_in(words: list[str]) -> str | None:
    """Return the unit that the words name, if they name just one."""
    units = _UNITS.keys() & words
    return units.pop() if len(units) == 1 else None


def converted(words: list[str], unit: str) -> list[str]:
    """Return the words with each quantity in `unit`, less any quantity that measures something else."""
    (kind, size), result = _UNITS[unit], list[str]()
    for word in words:
        if word in _UNITS and result and is_number(result[-1]):
            number, (own_kind, own_size) = float(result.pop()), _UNITS[word]
            result += [f"{number * own_size / size:.12g}", unit] if own_kind == kind else [word]
        else:
            result.append(word)
    return result


def spelling(text: str) -> str:
    """Return a text without its case, spacing, full stops, commas and brackets."""
    bare = re.sub(r"^(?:the|an?) (?=\w{2})", "", unicodedata.normalize("NFKC", text).casefold().strip())
    return re.sub(r"[\s,:()\"'。]|\.(?!\d)", "", bare)


def bare_yes_or_no(text: str) -> str | None:
    """Return `yes` or `no` if the text is just that, in English or Chinese."""
    word = spelling(text).rstrip("!")
    return "yes" if _YES.fullmatch(word) else "no" if _NO.fullmatch(word) else None
