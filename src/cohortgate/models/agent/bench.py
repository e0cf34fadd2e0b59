"""An agent, set up with its corpus and tools."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import Field, InstanceOf, PositiveInt, model_validator

from cohortgate.core.errors import InputError
from cohortgate.core.validation import File, Settings
from cohortgate.formats.documents import read_yaml
from cohortgate.llm.asking import DEFAULT_CACHE
from cohortgate.llm.messages import ProviderError, QuotaError
from cohortgate.llm.spec import ModelSpec
from cohortgate.llm.thoughts import split_thoughts
from cohortgate.models.agent import planner
from cohortgate.models.agent.cases import Cases, by_any_name
from cohortgate.models.agent.episode import Agent, Episode
from cohortgate.models.agent.film_reports import IMAGES, REPORTS_FILE
from cohortgate.models.agent.imaging import Film, NetworkSettings, imaging_tools
from cohortgate.models.agent.literature import LiteratureSettings, literature_tool
from cohortgate.models.agent.loop import llm_agent
from cohortgate.models.agent.report_tools import report_tools
from cohortgate.models.agent.tool import Tool
from cohortgate.models.retrieval.retrievers import RetrieverName
from cohortgate.tasks.agent.records import NOTICE, is_quota_wall
from cohortgate.tasks.retrieval.reports import Report, read_reports

_PIPELINE_KEYS = ("_target_", "eval", "depends_on")


class BenchSettings(Settings):
    corpus: File = "data/agent"
    """The folder of cases, with any films in `images/`.

    It holds `reports.csv`, or `indiana_reports.csv` and `indiana_projections.csv`. In a run, the dataset's
    `images` names it.
    """
    llm: ModelSpec | None = None
    """The language model that chooses the tools, such as `{provider: anthropic, model_id: claude-opus-4-6}`.

    With neither this nor `agent`, the rule-based planner answers.
    """
    agent: Callable[..., Any] | None = None
    """Your own function in place of `llm`, such as `{_target_: ours.answer, _partial_: true}`."""
    tools: list[InstanceOf[Tool]] = Field(default_factory=list)  # type: ignore[type-arg]
    """More `cohortgate.models.agent.tool.Tool` objects, each given as a `_target_`.

    One with the name of a built-in tool replaces it.
    """
    max_iterations: PositiveInt = 8
    """How many replies the language model may take to reach an answer."""
    cache: bool = True
    """Whether the language model's replies are kept and used again."""
    timed: bool = True
    """Whether each answer's time is recorded.

    The demo sets `false`, so that a repeat gives the same result.
    """
    retriever: RetrieverName = "bm25"
    """How `search_reports` ranks the reports: `bm25`, `negation`, `dense` or `fused`."""
    classifier: NetworkSettings | None = None
    """The network behind `classify_xray`, with the keys of an agent's network."""
    segmenter: NetworkSettings | None = None
    """The network behind `segment_lungs`, with the keys of an agent's network."""
    precomputed: File | None = None
    """The folder that `agent precompute` wrote, such as `data/precomputed`.

    The imaging tools then serve its results, and run no network.
    """
    literature: LiteratureSettings = Field(default_factory=LiteratureSettings)
    """The settings of the literature search, such as `{enabled: true}`."""

    @model_validator(mode="after")
    def _one_agent(self) -> Self:
        if self.llm and self.agent:
            raise ValueError("`llm` and `agent` each name an agent. Keep one")
        return self

    @property
    def cache_folder(self) -> Path | None:
        return DEFAULT_CACHE if self.cache else None


class Attempt(NamedTuple):
    episode: Episode
    answer: str | None
    """The answer with the notice appended, or None if the agent reached none."""
    failure: Exception | None

    @property
    def error(self) -> str | None:
        return f"{type(self.failure).__name__}: {self.failure}" if self.failure else None

    @property
    def cause(self) -> str:
        """Why there is no answer, in words for the user."""
        if isinstance(self.failure, InputError | ProviderError):
            return str(self.failure)
        return self.error or self.episode.gave_up or "It returned no text."

    @property
    def is_lost(self) -> bool:
        return isinstance(self.failure, ProviderError) or self.hit_quota

    @property
    def hit_quota(self) -> bool:
        """Whether a quota stopped the attempt. A user's agent raises its own SDK's errors."""
        if isinstance(self.failure, ProviderError):
            return isinstance(self.failure, QuotaError)
        return is_quota_wall(self.error)


@dataclass(frozen=True)
class Bench:
    settings: BenchSettings
    reports: list[Report]
    films: Mapping[str, Film]
    tools: Mapping[str, Tool[Any]]
    agent: Agent
    work: Path
    """Where masks and overlays go."""
    cases: Cases

    @classmethod
    def read(
        cls,
        config: Path,
        work: Path,
        build: Callable[[Any], Any] = dict,
        own_films: Mapping[str, Film] | None = None,
        **overrides: object,
    ) -> Self:
        """Set up a bench from a file of conf/model/. `build` makes objects of its nested `_target_`s."""
        if not isinstance(written := read_yaml(config), dict):
            raise InputError(f"{config} holds no settings. Give a file like conf/model/planner.yaml.")
        own = build({key: value for key, value in written.items() if key not in _PIPELINE_KEYS})
        return cls.of(BenchSettings.parse(own | overrides, source=str(config)), work, own_films)

    @classmethod
    def of(cls, settings: BenchSettings, work: Path, own_films: Mapping[str, Film] | None = None) -> Self:
        corpus = Path(settings.corpus)
        # A user's own film needs no corpus, but one that was named must exist.
        is_alone = own_films and "corpus" not in settings.model_fields_set and not corpus.exists()
        reports = [] if is_alone else read_reports(corpus if corpus.is_dir() else corpus / REPORTS_FILE)
        films = {
            report.image_id: Film(corpus / IMAGES / report.filename, report.projection or None)
            for report in reports
            if report.image_id and report.filename
        } | dict(own_films or {})
        cases = Cases(reports)
        imaging = imaging_tools(films, settings.classifier, settings.segmenter, work, settings.precomputed)
        tools = [
            *(by_any_name(tool, cases, films) for tool in imaging),
            *report_tools(reports, settings.retriever),
            literature_tool(settings.literature),
            *settings.tools,
        ]
        agent: Agent = settings.agent or planner.answer
        if settings.llm:
            agent = llm_agent(
                settings.llm, max_iterations=settings.max_iterations, cache=settings.cache_folder
            )
        return cls(settings, reports, films, {tool.name: tool for tool in tools}, agent, work, cases)

    def ask(self, question: str, run_id: str = "ask", *, case: str | None = None) -> Attempt:
        return self.answer(self.begin(question, run_id, case=case))

    def begin(self, question: str, run_id: str = "ask", *, case: str | None = None) -> Episode:
        """Open a question's trace. `case` is any name of the case that the user picked."""
        if case is not None and case not in self.films:
            if not (report := self.cases.find(case)):
                raise InputError(
                    f"{self.settings.corpus} has no case {case!r}. "
                    "Give the image id or uid of a report that has text."
                )
            case = report.case_id
        episode = Episode(question, self.tools, run_id, iteration=-1, picked_case=case, cases=self.cases)
        llm = self.settings.llm
        episode.log(
            "start",
            question=question,
            provider=llm.provider if llm else None,
            model=llm.model_id if llm else "own agent" if self.settings.agent else "planner",
            max_iterations=self.settings.max_iterations,
            **({"picked_case": case} if case else {}),
        )
        return episode

    def answer(self, episode: Episode) -> Attempt:
        """Run the agent. A crash is its failure, and an InputError is raised once the trace has it."""
        episode.iteration, started = 0, time.perf_counter()
        answer, failure = None, None
        try:
            answer = self.agent(episode)
        except Exception as error:
            failure = error
        if not isinstance(answer, str | None):
            kind, answer = type(answer).__name__, None
            failure = InputError(f"The agent returned a {kind}. Return the answer's text, or None.")
        text = split_thoughts(answer or "").answer.strip()
        answer = f"{text}\n\n{NOTICE}" if text else None
        outcome = Attempt(episode, answer, failure)
        # A cached reply counts at its first latency, or a replay would look fast.
        replayed = sum(event.get("latency_s") or 0 for event in episode.events if event.get("cached"))
        episode.log(
            "final",
            answer=answer,
            total_iterations=episode.iteration + 1,
            converged=answer is not None,
            error=outcome.error,
            wall_time_s=time.perf_counter() - started + replayed if self.settings.timed else None,
            **({"reason": outcome.cause} if answer is None else {}),
        )
        if isinstance(failure, InputError):
            raise failure
        return outcome
