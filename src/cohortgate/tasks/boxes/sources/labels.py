"""The names of class numbers."""

from pathlib import Path

from cohortgate.core.errors import InputError
from cohortgate.formats.case_files import expanded
from cohortgate.formats.documents import read_yaml
from cohortgate.formats.text import read_text
from cohortgate.tasks.boxes.options import Labels


def read_labels(labels: Labels | Path) -> dict[str, str]:
    """Read class names by number from an option, a file of lines, or a YOLO dataset's YAML."""
    if isinstance(labels, str | Path):
        path = expanded(labels)
        if path.suffix.lower() not in (".yaml", ".yml"):
            labels = [line.strip() for line in read_text(path).strip().split("\n") if line.strip()]
        elif isinstance(content := read_yaml(path), dict) and isinstance(content.get("names"), dict | list):
            labels = content["names"]
        else:
            raise InputError(f"{path} has no `names`. Give a YOLO dataset's YAML, or a name on each line.")
    numbered = labels.items() if isinstance(labels, dict) else enumerate(labels)
    return {str(number): str(name) for number, name in numbered}
