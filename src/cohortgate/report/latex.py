"""Tables for LaTeX, in which users' text stays text."""

import re
import unicodedata
from collections.abc import Sequence

from cohortgate.core.printable import printable

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_LATEX = {
    # pdfLaTeX stops at these letters and signs outside mathematics. Unicode's name for one is LAMDA.
    **{
        unicodedata.lookup(
            f"GREEK {'SMALL' if own.islower() else 'CAPITAL'} LETTER {own.replace('mb', 'm')}"
        ): f"$\\{own}$"
        for own in _GREEK.split()
    },
    "\N{MINUS SIGN}": "$-$",
    "\N{ALMOST EQUAL TO}": r"$\approx$",
    "\N{NOT EQUAL TO}": r"$\neq$",
    "`": r"\textasciigrave{}",
    "\N{LESS-THAN OR EQUAL TO}": r"$\leq$",
    "\N{GREATER-THAN OR EQUAL TO}": r"$\geq$",
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # After a line's end they would be taken as its options.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "\N{RIGHTWARDS ARROW}": r"$\rightarrow$",
    "\N{EN DASH}": "--",
}


def latex_escape(text: str) -> str:
    """Escape text so that LaTeX sets it as itself, on one line."""
    plain = printable(" ".join(text.split()))
    # Two hyphens in a name would be set as one dash.
    signs = "|".join([*map(re.escape, _LATEX), "-(?=-)"])
    return re.sub(signs, lambda sign: _LATEX.get(sign[0], "-{}"), plain)


def latex_table(
    caption: str, alignment: str, headings: Sequence[str], rows: Sequence[Sequence[str]]
) -> list[str]:
    """Return the lines of a table, from texts that are escaped. It needs booktabs and graphicx."""
    return [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        " & ".join(headings) + r" \\",
        r"\midrule",
        *(" & ".join(cells) + r" \\" for cells in rows),
        r"\bottomrule",
        r"\end{tabular}%",
        "}",
        r"\end{table}",
    ]
