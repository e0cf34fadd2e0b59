"""medspaCy's ConText in place of our negation rules, on the same phrases and development reports.

    python -m benchmarks.labeller_context DATA PYTHON

PYTHON is the interpreter of a separate environment that has medspacy. It gets the sentences and the
places where the labeller's phrases match, so only the rules of negation and history differ.
"""

import json
import subprocess
import sys
from pathlib import Path

from benchmarks.labeller import accuracy_table, reports
from cohortgate.clinical_text.chest import NO_FINDING, SUPPORT_DEVICES
from cohortgate.clinical_text.labeller import Labeller
from cohortgate.clinical_text.reports import reworded, statements
from cohortgate.clinical_text.scopes import Stance

CONTEXT = """
import json, sys, time, medspacy
nlp = medspacy.load(medspacy_enable=["medspacy_tokenizer", "medspacy_context"])
context, answers, started = nlp.get_pipe("medspacy_context"), [], time.process_time()
for text, start in json.load(sys.stdin):
    doc = nlp.make_doc(text)
    for token in doc:
        token.is_sent_start = token.i == 0
    doc.ents = [doc.char_span(start, start + 1, "FINDING", alignment_mode="expand")]
    own = context(doc).ents[0]._
    answers.append([own.is_negated, own.is_historical or own.is_hypothetical or own.is_family])
print(f"ConText took {time.process_time() - started:.1f} s of CPU", file=sys.stderr)
print(json.dumps(answers))
"""


def main(data: Path, python: str) -> None:
    cohort, labeller = reports(data, "development"), Labeller()
    mentions = [
        [
            (own.finding, own.stance, (reworded(sentence), own.last_word))
            for sentence in statements(report.text)
            for own in labeller.read_sentence(sentence)
            if own.last_word is not None
        ]
        for report in cohort
    ]
    places = sorted({place for own in mentions for _, _, place in own})
    command = [python, "-c", CONTEXT]
    run = subprocess.run(command, input=json.dumps(places), stdout=subprocess.PIPE, text=True, check=True)
    answers = dict(zip(places, json.loads(run.stdout), strict=True))
    systems = {
        "Our rules": [{name for name, stance, _ in own if stance != Stance.NEGATED} for own in mentions],
        "ConText, negation": [{name for name, _, at in own if not answers[at][0]} for own in mentions],
        "ConText, negation, history and hypothesis": [
            {name for name, _, at in own if not any(answers[at])} for own in mentions
        ],
    }
    for system, found in systems.items():
        labelled = [own | {NO_FINDING} if own <= {SUPPORT_DEVICES} else own for own in found]
        sys.stdout.write(f"{system}:\n{accuracy_table(cohort, labelled)}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
