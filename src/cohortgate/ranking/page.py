"""The ranking's page: the overall order, what changes it, and then each contest."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from cohortgate.core.errors import listing
from cohortgate.ranking import charts, wording
from cohortgate.ranking.exports import contest_rows
from cohortgate.ranking.gaps import RULE
from cohortgate.ranking.standings import Standings
from cohortgate.ranking.summary import Figure, Place, Stability, Subgroup, winners
from cohortgate.report.contents import Section
from cohortgate.report.html.chart import Plate
from cohortgate.report.html.page import Page, render
from cohortgate.report.html.tables import Cell, HtmlTable, count, coverage, makeup, metric_cell, settings
from cohortgate.report.wording import UNDEFINED
from cohortgate.stats.sums import Floats

_MOST_COLUMNS = 18
_MOST_DRAWN = 40
_PAIRS = "Each pair is tested over patients, two-sided at 5%, under Holm's correction for a contest's pairs."
_CAVEATS = (
    ("Not a size", "A rank says who is ahead, and not whether by enough to matter. The values say that."),
    ("Not equality", "Models that cannot be told apart may still differ. More patients may tell them apart."),
    ("These rivals only", "Adding or removing a model can change the others' order by mean rank."),
    ("Chosen on these cases", "The winner's own value is optimistic, since it won partly by luck."),
    ("Not a clinical claim", "cohortgate is an evaluation tool, not a medical device."),
)


def ranking_report(found: Standings) -> Page:
    """Return the page as HTML."""
    card = found.card
    seeds = [
        (name if len(own) == 1 else f"{name}, seed {number} of {len(own)}", seed)
        for name, own in found.results.items()
        for number, seed in enumerate(own, start=1)
    ]
    counts = coverage(seeds)
    return render(
        "ranking.html",
        models=len(found.results),
        headline=wording.headline(found),
        basis=wording.basis(found),
        findings=wording.findings(found),
        resamples=f"{found.details.resamples:,}",
        notes=found.notes,
        rule=RULE,
        **sections(found),
        coverage=counts._replace(headings=[*counts.headings[:4], "Missing", "Unscored"], long=len(seeds) > 8),
        makeup=makeup(card.case_table),
        caveats=_CAVEATS,
        fingerprints=[
            ("Cohort", card.fingerprints.cohort),
            ("Definition", card.fingerprints.definition),
            ("Options", settings(card.summary.options | {"model": None})),
        ],
    )


def sections(found: Standings) -> dict[str, object]:
    """Return the figures and tables. A ranking read from disk has no declarations, cases or resamples."""
    has_many, axes = len(found.contests) > 1, groupby(found.details.subgroups, lambda own: own.axis)
    return {
        "overall": _overall(found) if has_many else None,
        "winners": _winners(found) if has_many else None,
        "contests": [_contest(found, name, at) for at, name in enumerate(found.contests)],
        "methods": _methods(found),
        "subgroups": [_axis(found, axis, at, list(levels)) for at, (axis, levels) in enumerate(axes)],
    }


def _overall(found: Standings) -> Section:
    rows = [
        _row(
            place,
            Cell(wording.mean_rank(place), place.value, value=place.value),
            count(sum(place.name in wording.firsts(order) for order in found.contests.values())),
        )
        for place in found.overall
    ]
    ranks = {name: _ranks(order) for name, order in found.contests.items()}
    pairs = [own.pairs for own in found.details.contests.values()]
    plates = [
        _rank_maps("Rank in each contest", "", found.overall, ranks),
        *_blobs(found, found.overall, found.drawn_overall, found.details.overall),
        Plate(
            "Pairs that differ",
            f"A cell counts the contests in which its row is shown to beat its column. {_PAIRS}",
            [charts.pair_map(found.overall, pairs)],
        ),
    ]
    return Section("Leaderboard", "", _board("overall", ["Mean rank", "Contests won"], rows), plates)


def _contest(found: Standings, name: str, at: int) -> Section:
    order, details, metric = found.contests[name], found.details.contests[name], found.declarations.get(name)
    texts, by_wins = wording.figure_texts(details.figures), found.method == "significance"
    rows = [
        _row(
            place,
            *[Cell(UNDEFINED) if place.value is None else count(place.value)] * by_wins,
            _figure(details.figures[place.name], *texts[place.name]),
            Cell(*_against_best(place, details.like_best)),
        )
        for place in order
    ]
    quantity = {"median": "Median", "mean_rank": "Mean rank in a case"}.get(found.method, "Value")
    table = _board(f"contest-{at}", [*["Rivals beaten"] * by_wins, quantity, "Against the best"], rows)
    title = metric_cell(name, metric) if metric else Cell(name)
    remark = "; ".join(filter(None, [f"first: {listing(wording.firsts(order), limit=3)}", title.detail]))
    if at >= _MOST_DRAWN:
        return Section(title.text, remark, table._replace(remark=f"To draw it, pass --metric {name}."), [])
    values = dict(zip(found.results, found.case_values.get(name, ()), strict=True))
    spread = charts.spread_plot(order, values, title.text)
    plates = [
        *([Plate(spread.title, "", [spread])] if spread else []),
        *_blobs(found, order, found.drawn_ranks.get(name), details),
        Plate("Pairs that differ", _PAIRS, [charts.pair_map(order, [details.pairs])]),
    ]
    return Section(title.text, remark, table, plates)


def _figure(figure: Figure, text: str, interval: str) -> Cell:
    return Cell(text, figure.value, interval, value=figure.value, interval=(figure.low, figure.high))


def _against_best(place: Place, like_best: Sequence[str]) -> tuple[str, int]:
    if place.value is None:
        return "no value", 3
    return (
        ("best", 0) if place.rank == 1 else ("cannot be told", 1) if place.name in like_best else ("worse", 2)
    )


def _winners(found: Standings) -> HtmlTable:
    rows = []
    for name, best, near, _ in contest_rows(found, 4):
        tau = found.details.contests[name].tau
        value, middle = wording.tau_text(tau)
        rows.append([Cell(name), Cell(best), Cell(near), _figure(tau, value, middle)])
    return HtmlTable("winners", ["Contest", "First", "Cannot be told from it", "Kendall's tau"], rows, 3)


def _methods(found: Standings) -> Section:
    details = found.details.contests
    methods = [m for m in wording.METHOD_NAMES if any(m in own.by_method for own in details.values())]
    rows = [
        [
            Cell(name),
            *(
                Cell(
                    listing(winners(own.by_method[method]), limit=2),
                    detail="changed" * wording.changes_winner(found.contests[name], own.by_method[method]),
                )
                if method in own.by_method
                else Cell(UNDEFINED)
                for method in methods
            ),
        ]
        for name, own in details.items()
    ]
    headings = [
        "Contest",
        *(f"{method} (chosen)" if method == found.method else method for method in methods),
    ]
    remark = "; ".join(f"{method}: {wording.METHOD_NAMES[method]}" for method in methods)
    ranks = {str(method): own for method, own in found.details.overall.by_method.items()}
    return Section(
        "The winner under each method",
        f"The methods are {remark}.",
        HtmlTable("methods", headings, rows, len(headings)),
        [_rank_maps("Overall rank under each method", "", found.overall, ranks)],
    )


def _axis(found: Standings, axis: str, at: int, levels: Sequence[Subgroup]) -> Section:
    leader = found.overall[0].name
    rows = [
        [
            Cell(own.level, detail="too small to tell" * (not is_telling)),
            Cell(listing(wording.firsts(own.overall), limit=3)),
            count(own.patients),
            _share(own.overall[0]) if is_telling else Cell(UNDEFINED),
            Cell(str(place.rank), place.rank, wording.rank_range(place) * is_telling),
        ]
        for own in levels
        for is_telling in [wording.is_telling(own)]
        for place in own.overall
        if place.name == leader
    ]
    headings = [axis, "First", "Patients", "Its share of first places", f"Rank of {leader}, and range"]
    ranks = {"(whole cohort)": _ranks(found.overall)} | {own.level: _ranks(own.overall) for own in levels}
    caption = "details.json has each contest's order in each subgroup."
    plates = [_rank_maps(f"Overall rank by {axis}", caption, found.overall, ranks)]
    return Section(f"By {axis}", "", HtmlTable(f"axis-{at}", headings, rows, 2), plates)


def _row(place: Place, *figures: Cell) -> list[Cell]:
    return [
        Cell(place.name),
        count(place.rank),
        Cell(wording.rank_range(place), place.rank_low + place.rank_high),
        _share(place),
        *figures,
    ]


def _share(place: Place) -> Cell:
    return Cell(wording.share(place), place.first_share, value=place.first_share)


def _board(name: str, headings: Sequence[str], rows: Sequence[Sequence[Cell]]) -> HtmlTable:
    return HtmlTable(name, ["Model", "Rank", "Range of ranks", "First places", *headings], rows)


def _blobs(
    found: Standings, order: Sequence[Place], drawn: Floats | None, stability: Stability
) -> list[Plate]:
    if drawn is None or not drawn.size:
        return []
    chart = charts.blob_plot(order, dict(zip(found.results, drawn.T, strict=True)))
    tau, middle = wording.tau_text(stability.tau)
    caption = f"Kendall's tau between this order and a resample's has a median of {tau} (95%: {middle})."
    return [Plate(chart.title, caption if middle else "", [chart])]


def _ranks(order: Sequence[Place]) -> dict[str, int]:
    return {place.name: place.rank for place in order}


def _rank_maps(
    title: str, caption: str, order: Sequence[Place], columns: Mapping[str, Mapping[str, int]]
) -> Plate:
    items = list(columns.items())
    groups = [dict(items[start : start + _MOST_COLUMNS]) for start in range(0, len(items), _MOST_COLUMNS)]
    return Plate(title, caption, [charts.rank_map(title, order, group) for group in groups])
