"""The tools that read a chest film. torch is imported when a network is first used."""

from cohortgate.models.agent.imaging.films import Film
from cohortgate.models.agent.imaging.masks import overlay_path
from cohortgate.models.agent.imaging.own_films import OwnFilms
from cohortgate.models.agent.imaging.settings import NetworkSettings
from cohortgate.models.agent.imaging.tools import imaging_tools

__all__ = ["Film", "NetworkSettings", "OwnFilms", "imaging_tools", "overlay_path"]
