import time

import pytest

from cohortgate.clinical_text import chosen_options

QUESTION = "What is shown?\nA. Pneumothorax\nB. Pleural effusion\nC. The heart is not enlarged"


@pytest.mark.parametrize(
    ("reply", "letters"),
    [
        ("B. There is a pleural effusion.", "B"),
        ("b", "B"),
        ("A", "A"),
        ("**(A)** A pneumothorax", "A"),
        ("A: pneumothorax", "A"),
        ("A because the lung has collapsed", "A"),
        ("C. The heart is not enlarged", "C"),
        ("A pleural effusion is seen, so the answer is B.", "B"),
        ("A pleural effusion is seen, so it is B.", "B"),
        ("The answer is a pleural effusion (B).", "B"),
        ("**Answer:**\nB) Effusion", "B"),
        ('{"answer": "B"}', "B"),
        (r"So $\boxed{\text{B}}$", "B"),
        ("I would choose option B, since option A needs a pleural line.", "B"),
        ("The answer is A. On second thought, the final answer is B.", "B"),
        ("Option A is incorrect. Option B fits.", "B"),
        ("It is option B rather than option A.", "B"),
        ("A is wrong and B is correct.", "B"),
        ("A. Pneumothorax\nWhy not the others:\nB. No fluid.\nC. It is large.", "A"),
        ("A. Pneumothorax: incorrect\nB. Effusion: seen\nC. Wrong", "B"),
        ("A. Pneumothorax\nB. Effusion\nC. Normal\n\nB", "B"),
        ("A. Pneumothorax\nB. Effusion\nC. Normal", "ABC"),
        ("A. Pneumothorax B. Effusion", "AB"),
        ("The answer is B. Answer A needs a pleural line.", "B"),
        ("The answer is B, and A is wrong.", "B"),
        ("B) The aorta is not dilated", "B"),
        ("Option A (pneumothorax) is unlikely. Option B fits.", "B"),
        ("A or B", "AB"),
        ("A, B, C", "ABC"),
        ("The answers are A and C.", "AC"),
        ("B, a pleural effusion", "B"),
        ("A pleural effusion.", "B"),
        ("A mass is seen, e.g. a hamartoma.", ""),
        ("I see B-lines.", ""),
        ("C. difficile colitis", ""),
        ("The answer is not A.", ""),
        ("I do not think the answer is A.", ""),
        ("I cannot tell whether the answer is A.", ""),
        ("Neither A nor B is correct.", ""),
        ("I don't think A is correct but B is correct.", "B"),
        ("B. Effusion. If there were a pleural line, the answer would be A.", "B"),
        ("Option A needs a pleural line. If I had to choose, the answer would be B.", "B"),
        ("The best answer is B. Option A is the most likely distractor.", "B"),
        ("B. Hepatitis A is the most likely cause.", "B"),
        ("Of these option B is correct, while option A needs a line.", "B"),
        ("A pleural effusion is present, so B.", "B"),
    ],
)
def test_which_options_a_reply_chooses(reply, letters):
    assert chosen_options(reply, QUESTION) == set(letters)


def test_a_reply_that_loops_is_read_in_good_time():
    start = time.process_time()
    assert chosen_options("A, " * 5000) == {"A"}
    assert time.process_time() - start < 5
