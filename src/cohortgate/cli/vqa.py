"""The `vqa` command that puts a file's questions to a model."""

from pathlib import Path
from typing import Annotated

import typer

from cohortgate.cli.words import model_settings
from cohortgate.core.errors import InputError

app = typer.Typer(help="Put a file of questions to a model.", no_args_is_help=True)


@app.command()
def ask(
    questions: Annotated[
        Path, typer.Argument(metavar="QUESTIONS", help="The file of questions and right answers.")
    ],
    model: Annotated[
        str, typer.Option(metavar="PROVIDER:MODEL|FILE", help="The model, or a YAML file of its settings.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where replies.jsonl goes.")],
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[option=value ...]", help="The options of the vqa task.")
    ] = None,
    images: Annotated[
        str | None, typer.Option(metavar="DIR|PATTERN", help="The images that the questions name.")
    ] = None,
    cohort: Annotated[
        str | None, typer.Option(metavar="FILE", help="A cohort table. Only its cases are asked.")
    ] = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="Neither read nor write the cache.")] = False,
) -> None:
    """Ask a model each question, and save its replies for `score vqa`. Run it again to resume.

    Each question is sent with its images, unless the model's file of settings has `blind: true`. Replies are
    cached and saved as they come.
    """
    from cohortgate.models.dataset import Dataset
    from cohortgate.models.vqa import predict
    from cohortgate.pipeline.runs.overrides import parse_assignments
    from cohortgate.report.terminal import say

    settings = model_settings(model)
    if isinstance(settings, str) and ":" in settings:
        settings = dict(zip(("provider", "model_id"), settings.split(":", 1), strict=True))
    if not isinstance(settings, dict):
        raise InputError(f"--model {model}: give provider:model_id, or a YAML file of the model's settings.")
    settings.pop("_target_", None)
    dataset = Dataset(
        reference=str(questions), cohort=cohort, images=images, eval=parse_assignments(words or [])
    )
    say(f"Wrote {predict(dataset, out, **settings | ({'cache': False} if no_cache else {}))}")
