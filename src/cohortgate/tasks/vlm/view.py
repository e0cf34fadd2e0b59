"""Show a task's image as the model saw it, the question, each side's answers and the judge's reasons."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.core.figures import Excerpt
from cohortgate.core.views import REFERENCE, CaseView, Fact, ShowCase, ViewRequest
from cohortgate.formats.case_files import expanded
from cohortgate.formats.documents import read_yaml
from cohortgate.formats.images.case_images import CaseImage, CaseImages, read_film
from cohortgate.results.case_records import CaseLines
from cohortgate.tasks.vlm.corpus.images import IMAGES, Corpus, file_hash
from cohortgate.tasks.vlm.options import VlmOptions
from cohortgate.tasks.vlm.records import GRADES_FILE, TRANSCRIPTS_FILE, Grade, Transcript
from cohortgate.tasks.vlm.specs import TaskSpec, load_specs

_FAILURES = {"A": "missed", "B": "wrong diagnosis", "C": "wrong place", "D": "overcall", "E": "refusal"}


def open_view(request: ViewRequest[VlmOptions]) -> ShowCase:
    originals = _Originals(request)
    graded, answered = (
        {side.name: CaseLines(side.files.get(file), "task_id") for side in request.sides}
        for file in (GRADES_FILE, TRANSCRIPTS_FILE)
    )

    def show(case: str, metric: str, pixels: bool) -> CaseView:
        grades = {side: list(map(Grade.model_validate, own.of(case))) for side, own in graded.items()}
        answers = {side: list(map(Transcript.model_validate, own.of(case))) for side, own in answered.items()}
        lines = [line for kind in (grades, answers) for own in kind.values() for line in own]
        spec, warnings = originals.spec(case, lines) if pixels else (None, [])
        image = originals.image(case, spec, lines) if pixels else CaseImage()

        truth = {REFERENCE: spec.ground_truth.primary_diagnosis} if spec else {}
        facts = (Fact("Answer", truth | {side: _outcome(own) for side, own in grades.items()}),)
        prompts = [own.prompt for own in lines if isinstance(own, Transcript) and isinstance(own.prompt, str)]
        texts = {
            "Question": next(iter(prompts), spec.question if spec else ""),
            "Reference answer": spec.reference_solution if spec else "",
            **{
                f"{side}: {label}": text
                for side in reversed(grades)
                for label, text in _told(answers[side], grades[side])
            },
        }
        excerpts = tuple(Excerpt(label=label, text=text) for label, text in texts.items() if text)
        return CaseView(None, image.films, facts, excerpts, (*warnings, *image.warnings))

    return show


def _outcome(grades: Sequence[Grade]) -> str:
    """Say how a task's trials went, and quote no answer, since this goes into reports."""
    words = Counter(map(_word, grades))
    if len(grades) < 2:
        return next(iter(words), "none")
    return ", ".join(f"{word} in {count} of {len(grades)}" for word, count in sorted(words.items()))


def _word(grade: Grade) -> str:
    if grade.status != "graded":
        return grade.status
    # Beside an image, "right" would be read as the patient's side.
    return "correct" if grade.passed else _FAILURES.get(grade.failure_class or "", "wrong")


def _told(answers: Sequence[Transcript], grades: Sequence[Grade]) -> Iterator[tuple[str, str]]:
    by_trial = {own.trial: own.error or own.response or "None." for own in answers}
    for grade in grades:
        trial = f", trial {grade.trial}" if len(grades) > 1 else ""
        yield f"answer{trial} ({_word(grade)})", by_trial.get(grade.trial, "")
        yield f"the judge's reasons{trial}", grade.judge_result.reasoning
        checks = grade.pattern_result.checks if grade.pattern_result else {}
        yield f"failed patterns{trial}", ", ".join(name for name, passed in checks.items() if not passed)


class _Originals:
    """The task files and images, checked against the hashes in the answers' and grades' lines."""

    def __init__(self, request: ViewRequest[VlmOptions]) -> None:
        self._request = request
        self._images = CaseImages(request.images, request.sides[-1].options)

    def spec(self, case: str, lines: Sequence[Grade | Transcript]) -> tuple[TaskSpec | None, list[str]]:
        if self._request.reference is None:
            return None, []
        spec = self._named(case) or self._specs.get(case)
        if spec is None:
            return None, [f"{self._request.reference} no longer has a valid task {case}."]
        is_changed = _recorded(lines, "task_sha256") - {spec.digest}
        return spec, [f"The task file of {case} has changed since it was scored."] if is_changed else []

    def image(self, case: str, spec: TaskSpec | None, lines: Sequence[Grade | Transcript]) -> CaseImage:
        try:
            corpus = self._corpus
            if corpus and spec:
                path, preset = corpus.path(spec), corpus.preset(spec)
            elif self._request.images:
                path = self._images.find(case, spec.image_ref if spec else "")
                preset = spec.window_preset if spec else None
            else:
                return CaseImage(warnings=("The images were not found. Give the corpus with --images.",))
            window = min(_recorded(lines, "window"), default=preset)
            image = read_film(path, None if window == "none" else window)
            if _recorded(lines, "image_sha256") - {file_hash(path)}:
                return image._replace(warnings=(f"{path} has changed since the model saw it.",))
        except InputError as error:
            return CaseImage(warnings=(str(error),))
        return image

    def _named(self, case: str) -> TaskSpec | None:
        """Read the file that has the task's name, which spares reading them all."""
        if path := self._files.get(case):
            with suppress(InputError):
                spec = TaskSpec.parse(read_yaml(path), source=str(path))
                return spec if spec.id == case else None
        return None

    @cached_property
    def _files(self) -> dict[str, Path]:
        folder = self._request.reference
        return {path.stem: path for path in folder.rglob("*.yaml")} if folder else {}

    @cached_property
    def _specs(self) -> dict[str, TaskSpec]:
        return load_specs(self._request.reference)[0] if self._request.reference else {}

    @cached_property
    def _corpus(self) -> Corpus | None:
        """The folder that the user gave, or else the one of the recorded name beside or above the tasks."""
        request, name = self._request, self._request.sides[-1].options.corpus
        if request.images:
            places = [expanded(request.images)]
        elif request.reference:
            above = request.reference.parent
            places = [above / (name or "corpus"), *([above] if above.name == name else [])]
        else:
            places = []
        return next((Corpus.load(place)[0] for place in places if (place / IMAGES).is_dir()), None)


def _recorded(lines: Sequence[Grade | Transcript], key: str) -> set[str]:
    return {str(line.metadata[key]) for line in lines if line.metadata.get(key) and not line.is_lost}
