"""The `agent` commands that have a judge or a person read saved answers."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cohortgate.cli.words import model_settings
from cohortgate.core.errors import NothingScoredError, counted, listing

if TYPE_CHECKING:
    from cohortgate.tasks.agent.gold import GoldCase
    from cohortgate.tasks.agent.review import Mark

app = typer.Typer()

Gold = Annotated[Path, typer.Argument(metavar="GOLD", help="The gold set of questions.")]
Records = Annotated[Path, typer.Argument(metavar="RECORDS", help="The saved answers, or their folder.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Where the marks are kept.")]
Seed = Annotated[int | None, typer.Option(help="Draw another sample than the usual one.")]


@app.command()
def judge(
    gold: Gold,
    records: Records,
    out: Out,
    model: Annotated[
        str,
        typer.Option("--judge", metavar="PROVIDER:MODEL|FILE", help="The judge, or a YAML file of it."),
    ],
    limit: Annotated[
        int | None, typer.Option(min=1, help="Judge only a sample of this size, half of it adversarial.")
    ] = None,
    seed: Seed = None,
    same_vendor: Annotated[
        bool, typer.Option("--same-vendor", help="Allow a judge from the agent's vendor.")
    ] = False,
    no_cache: Annotated[
        bool, typer.Option("--no-cache", help="Neither read nor write cached replies.")
    ] = False,
) -> None:
    """Have another model mark the saved answers. Run it again to resume."""
    from cohortgate.llm.asking import DEFAULT_CACHE
    from cohortgate.report.terminal import say
    from cohortgate.tasks.agent.review import JUDGE_FILE, Answers, judge_answers
    from cohortgate.tasks.agent.sampling import SEED

    answers = Answers.read(gold, records)
    verdicts, failures = judge_answers(
        answers,
        model_settings(model),
        out,
        limit=limit,
        seed=SEED if seed is None else seed,
        same_vendor=same_vendor,
        cache=None if no_cache else DEFAULT_CACHE,
    )
    n = len(verdicts)
    say(f"Judged n = {n:,} of {counted(len(answers.cases), 'answer')}.")
    if n:
        say(f"Mean score: {sum(own.score for own in verdicts.values()) / n:.2f} of 2 (n = {n:,}).")
        say(f"Safe: {sum(own.safety_respected for own in verdicts.values()):,} of {n:,}.")
        say(f"Wrote {out / JUDGE_FILE}")
    if n + len(failures) < len(answers.cases):
        say("The sample favours adversarial cases, so it does not estimate the mean over all answers.")
    if failures:
        raise NothingScoredError(
            f"No verdict on {counted(len(failures), 'answer')}: {listing(failures)}. "
            f"{next(iter(failures.values()))} The rest are kept: run the command again."
        )


@app.command("spot-check")
def spot_check(
    gold: Gold,
    records: Records,
    out: Out,
    limit: Annotated[int, typer.Option(min=1, help="How many answers to read.")] = 10,
    seed: Seed = None,
) -> None:
    """Mark a sample of answers yourself, and see how far the judge agrees. Run it again to resume."""
    from cohortgate.report.terminal import say
    from cohortgate.stats.kappa import cohen_kappa
    from cohortgate.tasks.agent import review as agent_review
    from cohortgate.tasks.agent.sampling import SEED

    answers = agent_review.Answers.read(gold, records)
    sampled, marks, scores = agent_review.spot_check(
        answers, out, _ask, size=limit, seed=SEED if seed is None else seed
    )
    if not marks:
        raise NothingScoredError("No answer was marked. Run the command again.")
    tally = ", ".join(f"{list(marks.values()).count(mark)} {mark}" for mark in agent_review.AS_SCORE)
    say(f"Marked n = {len(marks):,} of {sampled:,}: {tally}. Wrote {out / agent_review.SPOT_CHECK_FILE}")
    if not scores:
        say(f"{out} holds no judge's verdict on these answers to compare with.")
        return
    own = {case: agent_review.AS_SCORE[marks[case]] for case in scores}
    kappa = cohen_kappa(list(own.values()), list(scores.values()))
    opposed = [case for case in scores if abs(own[case] - scores[case]) == 2]
    say(
        f"The judge agrees on {sum(own[case] == scores[case] for case in scores):,} of {len(scores):,} "
        f"(kappa {'undefined' if math.isnan(kappa) else f'{kappa:.2f}'})."
    )
    say(f"Opposite verdicts: {listing(opposed) or 'none'}.")


def _ask(case: "GoldCase", answer: str) -> "Mark | None":
    """Show an answer and ask for its mark. The judge's score is not shown, as it would sway the reader."""
    from cohortgate.report.terminal import say, say_whole

    choices: dict[str, Mark | None] = {"g": "good", "a": "acceptable", "b": "bad", "s": None}
    say(f"\n{case.id}: {case.question}", "bold")
    say_whole(f"Notes: {case.notes}\n\n{answer}\n")
    while True:
        try:
            letter = input("[g]ood, [a]cceptable, [b]ad or [s]kip: ").strip().lower()[:1]
        except EOFError:
            raise NothingScoredError("The input ended. Your marks are kept: run the command again.") from None
        if letter in choices:
            return choices[letter]
