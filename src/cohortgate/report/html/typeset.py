"""Keep a browser from reordering a line around a right-to-left name, and from breaking a number."""

import re

_ELEMENT = re.compile(r"(<(?!style|script|title)[^<>]*>)([^<]+)")
"""A tag and the text after it. Users' text is escaped, so it holds no angle bracket."""
_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_NAME = re.compile(
    rf"{_LETTER}(?:(?:[-_/. 0-9\u200c\u200d]|&#3[49];)*{_LETTER})*(?:[-_ ]?[0-9]+(?![.,]?[0-9]))?"
)
"""Right-to-left words, with a whole number that ends them, as in a ward's name."""
_EXPONENT = re.compile(r"(?<![\w.-])[-+]?\d(?:\.\d+)?e-\d\d(?![\w-])")


def typeset(page: str) -> str:
    """Return a page with each right-to-left name isolated, and each number with an exponent held together."""
    return _ELEMENT.sub(_element, page)


def _element(found: re.Match[str]) -> str:
    tag, text = found.groups()
    if 'dir="auto"' in tag:
        return found[0]
    # Unlike <bdi>, these marks work in SVG too. A name that stands alone needs none, and copies without them.
    if not text.isascii() and not _NAME.fullmatch(text):
        text = _NAME.sub(r"&#x2067;\g<0>&#x2069;", text)
    if not tag.startswith("<text"):
        text = _EXPONENT.sub(r'<span class="whole">\g<0></span>', text)
    return tag + text
