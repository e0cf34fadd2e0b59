"""What another package needs to add a task or an estimator. Later releases keep these names."""

from cohortgate.core.cohort import Cohort
from cohortgate.core.errors import InputError
from cohortgate.core.hashing import digest
from cohortgate.core.ids import unique_ids
from cohortgate.core.metric import Metric
from cohortgate.core.options import Options, Role
from cohortgate.core.task import Measurement, Request, Task
from cohortgate.formats.tables import read_table
from cohortgate.results.task_check import check_task
from cohortgate.stats.estimator import Estimator, Sample
from cohortgate.stats.families import FunctionOfCases, FunctionOfRatios

__all__ = [
    "Cohort",
    "Estimator",
    "FunctionOfCases",
    "FunctionOfRatios",
    "InputError",
    "Measurement",
    "Metric",
    "Options",
    "Request",
    "Role",
    "Sample",
    "Task",
    "check_task",
    "digest",
    "read_table",
    "unique_ids",
]
