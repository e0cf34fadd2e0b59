import json

from cohortgate.models.agent.bench import Bench, BenchSettings
from cohortgate.tasks.agent.gold import GoldCase
from cohortgate.tasks.agent.outcome import GradedCase
from cohortgate.tasks.agent.records import NOTICE, AgentRecord
from cohortgate.tasks.agent.review import Answers
from cohortgate.tasks.agent.traces import Trace
from tests.cli.agent_scenes import awkward_corpus

CASE = {"id": "a", "category": "c", "difficulty": "easy", "question": "Q?", "expected_concepts": ["mass"]}
ANSWER = '<unused94>It may say "a large mass".<unused95>The film is clear.'


def test_thoughts_earn_no_check_and_are_no_fabrication():
    graded = GradedCase.of(GoldCase(**CASE), AgentRecord(id="a", answer=ANSWER), Trace())
    assert graded.answer_faults
    assert not graded.grounding.applicable


def test_a_judge_is_sent_the_answer_alone(tmp_path):
    (tmp_path / "gold.jsonl").write_text(json.dumps(CASE))
    (tmp_path / "records.jsonl").write_text(json.dumps({"id": "a", "answer": ANSWER}))
    assert Answers.read(tmp_path / "gold.jsonl", tmp_path).text("a") == "The film is clear."


def test_an_own_agents_thoughts_are_dropped_and_endless_ones_are_no_answer(tmp_path):
    corpus = str(awkward_corpus(tmp_path / "corpus"))
    bench = Bench.of(BenchSettings(corpus=corpus, agent=lambda episode: episode.question), tmp_path)
    assert bench.ask(ANSWER).answer == f"The film is clear.\n\n{NOTICE}"
    assert bench.ask("<think>It may be").answer is None
