"""Run one function over many cases: on threads or on a cluster, and not at all for those in the cache."""

from collections.abc import Callable, Generator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import EntryPoint
from typing import Any, Self, TypeVar

from cohortgate.core.errors import InputError, counted, listing
from cohortgate.execution import plugins, software
from cohortgate.execution.case_cache import Cached, CacheRecipe, CaseCache
from cohortgate.execution.cluster import Cluster
from cohortgate.execution.progress import track

Work = TypeVar("Work")
Outcome = TypeVar("Outcome")

_LISTED_FAILURES = 200


@dataclass(frozen=True)
class Executor:
    """Runs a function over cases, by default on threads, since the heavy steps release the GIL.

    A cluster is reached when it is first needed, and let go at the end of a `with` block.
    """

    jobs: int = 1
    cluster: Cluster | None = None
    cache: CaseCache | None = None
    on_reuse: Callable[[str], None] | None = field(default=None, compare=False)
    """Called with a sentence on how many cases came from the cache, which no result may record."""
    plugin: EntryPoint | None = None
    """The task's entry point, unless it is built in. Its code is then part of every key in the cache."""

    def __post_init__(self) -> None:
        if not isinstance(self.jobs, int) or self.jobs < 1:
            raise InputError(f"jobs is {self.jobs!r}. Give a whole number of 1 or more.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.cluster:
            self.cluster.close()

    def map(
        self,
        function: Callable[[Work], Outcome],
        work: Mapping[str, Work],
        description: str,
        recipe: CacheRecipe[Work, Outcome] | None = None,
        *,
        skip_bad: bool = False,
    ) -> dict[str, Outcome]:
        """Return each case's outcome. Bad files are reported together, so that one round of fixes is enough.

        For a cluster, the function and the work must pickle, and name their files with `Path`s.
        With a `recipe`, outcomes are kept in the cache. `skip_bad` leaves out the cases with bad files.
        """
        if recipe and self.cache and (code := self._code_key(function)):
            cached = Cached(function, recipe, self.cache, code)
            found = self.map(cached, work, description, skip_bad=skip_bad)
            if self.on_reuse and (reused := sum(is_reused for _, is_reused in found.values())):
                self.on_reuse(
                    f"{description}: {reused:,} of {counted(len(work), 'case')} came from the cache."
                )
            return {case: outcome for case, (outcome, _) in found.items()}

        run = self.cluster.run if self.cluster else self._on_threads
        attempt: Callable[[Work], Any] = partial(_attempt, function)
        if self.cluster and self.plugin:
            attempt = plugins.on_same_code(self.plugin, attempt)
        with closing(run(attempt, work)) as finished:
            attempts = dict(track(finished, description, total=len(work)))
        failures = [str(attempts[case]) for case in work if isinstance(attempts[case], InputError)]
        if failures and not skip_bad:
            raise InputError(_report(failures))
        return {case: attempts[case] for case in work if not isinstance(attempts[case], InputError)}

    def _code_key(self, function: object) -> object:
        """Return what identifies the running code, or None if it has changed on disk since its import."""
        plugin = plugins.cache_key(self.plugin) if self.plugin else ""
        return (
            [software.versions_for(function), plugin]
            if plugin is not None and software.is_as_imported()
            else None
        )

    def _on_threads(
        self, function: Callable[[Any], Any], work: Mapping[str, Any]
    ) -> Generator[tuple[str, Any], None, None]:
        pool = ThreadPoolExecutor(self.jobs)
        try:
            yield from zip(work, pool.map(function, work.values()), strict=True)
        finally:
            pool.shutdown(cancel_futures=True)


def _attempt(function: Callable[[Work], Outcome], item: Work) -> Outcome | InputError:
    try:
        return function(item)
    except InputError as error:
        # A traceback would keep the failed case's arrays alive.
        return InputError(str(error))


def _merged(failures: list[str]) -> list[str]:
    """Say once what many files have in common, where a failure is a file's name, a colon and a cause."""
    files: dict[str, list[str]] = {}
    for failure in failures:
        file, colon, cause = failure.partition(": ")
        files.setdefault(colon + cause, []).append(file)
    return [
        line
        for cause, own in files.items()
        for line in (
            [listing(own, limit=3) + cause] if cause and len(own) > 5 else [file + cause for file in own]
        )
    ]


def _report(failures: list[str]) -> str:
    if len(failures) == 1:
        return failures[0]
    heading, failures = f"{counted(len(failures), 'case')} cannot be used:", _merged(failures)
    lines = [heading, *failures[:_LISTED_FAILURES]]
    if len(failures) > _LISTED_FAILURES:
        lines.append(f"and {len(failures) - _LISTED_FAILURES:,} more.")
    return "\n  ".join(lines)
