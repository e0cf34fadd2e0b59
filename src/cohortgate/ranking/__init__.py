"""Put many models in order, and show how far the order can be trusted."""

from cohortgate.ranking.outputs import Leaderboard
from cohortgate.ranking.run import rank

__all__ = ["Leaderboard", "rank"]
