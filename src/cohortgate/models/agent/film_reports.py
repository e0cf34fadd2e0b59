"""A small synthetic corpus for the agent: drawn chest films, each with a model-written report."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from cohortgate.formats.storage.atomic import write_file
from cohortgate.formats.tables import csv_bytes
from cohortgate.models.agent.imaging.chest_films import draw_film

REPORTS_FILE, IMAGES, MARKER = "reports.csv", "images", "synthetic.txt"
ABOUT = "Drawn films and model-written reports. They describe no patient.\n"
_FILMS = 24
_HEART = {
    False: ("The heart is not enlarged.", "Heart size is within normal limits.", "There is no cardiomegaly."),
    True: ("The heart is enlarged.", "There is cardiomegaly, as on the study of XXXX."),
}
_PLEURA = {
    False: ("No pleural effusion or pneumothorax is seen.", "Both costophrenic angles are sharp."),
    True: ("A pleural effusion blunts one costophrenic angle.", "Fluid lies at the base of one lung."),
}
_LUNGS = {
    False: ("The lungs are clear.", "There is no focal consolidation or nodule."),
    True: ("A calcified granuloma of 1.5 cm is unchanged since XXXX.",),
}
_SENTENCES: tuple[Mapping[bool, Sequence[str]], ...] = (_HEART, _PLEURA, _LUNGS)


def build(out: Path) -> None:
    """Write the corpus. The films show the heart's width and any effusion, but never a granuloma."""
    rng, rows = random.Random(0), []
    (out / IMAGES).mkdir(parents=True, exist_ok=True)
    for number in range(1, _FILMS + 1):
        ratio, effusion, granuloma = rng.uniform(0.38, 0.6), rng.random() < 0.3, rng.random() < 0.2
        present = {"Cardiomegaly": ratio > 0.5, "Pleural effusion": effusion, "Granuloma": granuloma}
        problems = [problem for problem, holds in present.items() if holds]
        sentences = zip(_SENTENCES, present.values(), strict=True)
        image_id = f"SYN-{number:04}"
        draw_film(number, ratio, effusion=effusion).save(out / IMAGES / f"{image_id}.png")
        rows.append(
            {
                "uid": number,
                "image_id": image_id,
                "filename": f"{image_id}.png",
                "projection": "Frontal",
                "problems": ";".join(problems) or "normal",
                "findings": " ".join(rng.choice(choices[holds]) for choices, holds in sentences),
                "impression": f"{' and '.join(problems).capitalize()}."
                if problems
                else "No acute disease in the chest.",
            }
        )
    write_file(out / REPORTS_FILE, csv_bytes(pd.DataFrame(rows)))
    write_file(out / MARKER, ABOUT)
