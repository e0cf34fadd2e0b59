"""One question, answered in a thread of its own, so that a slow provider holds up no page."""

import threading

from cohortgate.core.errors import InputError
from cohortgate.models.agent.bench import Attempt, Bench
from cohortgate.models.agent.episode import CancelledError, Episode


class Job:
    def __init__(self, bench: Bench, episode: Episode) -> None:
        self.episode = episode
        self._outcomes: list[Attempt] = []
        self._ended = threading.Event()
        # A daemon, since a call that hangs must not keep the app from stopping.
        threading.Thread(target=self._work, args=(bench,), daemon=True).start()

    def outcome(self, *, wait_s: float = 0) -> Attempt | None:
        """Return how it ended, or None while it runs. An answer that comes after a cancel is dropped."""
        return self._outcomes[0] if self._ended.wait(wait_s) else None

    def cancel(self) -> None:
        self.episode.cancel()
        self._end(Attempt(self.episode, None, CancelledError()))

    def _work(self, bench: Bench) -> None:
        try:
            self._end(bench.answer(self.episode))
        except InputError as error:
            self._end(Attempt(self.episode, None, error))

    def _end(self, outcome: Attempt) -> None:
        self._outcomes.append(outcome)
        self._ended.set()
