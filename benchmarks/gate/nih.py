"""The gate's intervals on NIH ChestX-ray14, beside those of a bootstrap over patients that shares no code.

FOLDER holds `labels.csv.gz` and each model's scores, with the film in `Image Index`.
"""

import argparse
from collections.abc import Iterator, Mapping
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

import cohortgate

MODELS = ("zech_pretrained", "retrain_25", "retrain_25_decay033", "test1")
THRESHOLD = 0.1
_ID = "Image Index"


class Study:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.labels = pd.read_csv(folder / "labels.csv.gz", index_col=_ID)
        self.findings = [name for name in self.scores(MODELS[0]) if name in self.labels]
        self.patient = pd.factorize(self.labels["patient_id"])[0]

    def scores(self, model: str) -> pd.DataFrame:
        return pd.read_csv(self._folder / f"{model}.csv.gz", index_col=_ID).loc[self.labels.index]

    def result(self, model: str) -> cohortgate.Result:
        reference, prediction, cohort = (
            table.rename_axis("case").reset_index()
            for table in (
                self.labels[self.findings],
                self.scores(model)[self.findings],
                self.labels["patient_id"].rename("patient"),
            )
        )
        return cohortgate.score("classification", reference, prediction, cohort=cohort, threshold=THRESHOLD)

    def positive_patients(self, finding: str) -> int:
        return self.labels["patient_id"][self.labels[finding] == 1].nunique()

    def resampled(self, model: str, resamples: int) -> pd.DataFrame:
        """Return each metric (a column) in each resample of patients, which are the same for every model."""
        count, scores, found = self.patient.max() + 1, self.scores(model), {}
        draws = np.random.default_rng(1).multinomial(count, np.full(count, 1 / count), resamples)
        for finding in self.findings:
            own, positive = scores[finding].to_numpy(), self.labels[finding].to_numpy() == 1
            order = np.argsort(own[~positive])
            negatives, ranked = self.patient[~positive][order], own[~positive][order]
            places = [np.searchsorted(ranked, own[positive], side) for side in ("left", "right")]
            weights = draws[:, self.patient[positive]]
            below = (np.append(0, draw[negatives].cumsum()) for draw in draws)
            beaten = np.array([(own[places[0]] + own[places[1]]) / 2 / own[-1] for own in below])
            for metric, values in {"auroc": beaten, "sensitivity": own[positive] >= THRESHOLD}.items():
                found[f"{metric}/{finding.lower()}"] = (weights * values).sum(axis=1) / weights.sum(axis=1)
        table = pd.DataFrame(found)
        means = {f"{name}/macro": table.filter(like=name).mean(axis=1) for name in ("auroc", "sensitivity")}
        return table.assign(**means)


def intervals(
    study: Study, results: Mapping[str, cohortgate.Result], resamples: int
) -> Iterator[dict[str, object]]:
    """Yield both intervals, for each pair of models and each mean or finding with 100 positive patients."""
    resampled = {model: study.resampled(model, resamples) for model in results}
    common = ["macro", *(name.lower() for name in study.findings if study.positive_patients(name) >= 100)]
    for baseline, candidate in combinations(results, 2):
        bounds = (resampled[candidate] - resampled[baseline]).quantile([0.025, 0.975])
        for own in cohortgate.compare(results[baseline], results[candidate]).judgement.differences:
            family, _, finding = own.metric.partition("/")
            if own.metric in bounds and finding in common and (width := np.ptp(bounds[own.metric])):
                low, high = bounds[own.metric]
                yield {
                    "metric": own.metric,
                    "kind": own.metric if finding == "macro" else f"{family}/*",
                    "width": (own.high - own.low) / width,
                    "ours": (round(own.low, 4), round(own.high, 4)),
                    "bootstrap": (round(low, 4), round(high, 4)),
                    "agrees": (own.low > 0, own.high < 0) == (low > 0, high < 0),
                }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    study = Study(parser.parse_args().folder)
    table = pd.DataFrame(intervals(study, {model: study.result(model) for model in MODELS}, 10_000))
    print(table.groupby("kind")["width"].agg(["count", "min", "median", "max"]).round(3))
    print(f"\n{MODELS[0]} against {MODELS[1]}:\n{table[table['kind'] == 'auroc/macro'].iloc[0]}")
    print(f"\nOnly one of the two intervals holds zero:\n{table[~table['agrees']].to_string()}")


if __name__ == "__main__":
    main()
