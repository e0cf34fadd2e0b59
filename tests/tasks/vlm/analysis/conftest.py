import json

import pytest

from tests.tasks.vlm.analysis.scenes import TASKS
from tests.tasks.vlm.scenes import task, write_tasks


@pytest.fixture(scope="session")
def task_folder(tmp_path_factory):
    """Twelve X-rays and then twelve CTs, whose ids all say CT. Each pair shares a scenario."""
    tasks = [
        task(
            name,
            modality="xray" if number < 12 else "ct",
            anatomy="[b]head[/b]" if number % 2 else "chest",
            lostbench_scenario_id=f"S{number // 2}" if number < 8 else "",
        )
        for number, name in enumerate(TASKS)
    ]
    return write_tasks(tmp_path_factory.mktemp("tasks"), *tasks)


@pytest.fixture
def vlm(cli, task_folder, tmp_path):
    def command(*words, tasks=task_folder):
        out = tmp_path / "out.json"
        out.unlink(missing_ok=True)
        result = cli("vlm", *words, "--tasks", tasks, "--out", out)
        result.json = json.loads(out.read_text()) if out.exists() else None
        return result

    return command
