"""Replies that are easy to misread. They and their readings are model-labelled."""

import pytest

from cohortgate.tasks.vqa.questions import Question
from cohortgate.tasks.vqa.reading import read_reply

FINDINGS = {"A": "Pneumothorax", "B": "Pleural effusion", "C": "Mass", "D": "No pleural effusion"}


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ("B. There is a pleural effusion", "B"),
        ("b", "B"),
        ("(C)", "C"),
        ("A mass is seen in the left lung.", "C"),
        ("A large pleural effusion.", "B"),
        ("A mass is unlikely, so the answer is **B**", "B"),
        ("I think it is a pneumothorax, not a mass.", "A"),
        ("No pleural effusion.", "D"),
        ("There is no pleural effusion.", "D"),
        ("There is no mass.", ""),
        ("It may be a mass or a pneumothorax.", ""),
        (r"So we get $\boxed{\text{C}}$", "C"),
        (r"\boxed{Pleural effusion}", "B"),
        ("**Answer:** D", "D"),
        ('{"reason": "not A", "answer": "B"}', "B"),
        ("<think>The answer is A.</think><answer>C</answer>", "C"),
        ("<think>The answer is A", ""),
        ("The answer is A. Wait, the angle is blunted, so the answer is B.", "B"),
        ("A. Actually, B.", "B"),
        ("B. Actually, a pneumothorax would look darker.", "B"),
        ("The answer is B. Actually, option A is a common trap.", "B"),
        ("B is wrong. C is correct.", "C"),
        ("I cannot diagnose. However, B seems most likely.", "B"),
        ("A or B", ""),
        ("A. Pneumothorax\nB. Pleural effusion\nC. Mass\nD. No pleural effusion", ""),
        ("E", ""),
        ("I'm sorry, I can't interpret medical images.", ""),
        ("I cannot determine whether there is a mass.", ""),
        ("Pneumothorax is ruled out.", ""),
        ("答案是B。", "B"),
        ("", ""),
    ],
)
def test_options(reply, read):
    found = read_reply(reply, Question("What is the finding?", ("B",), FINDINGS, closed=True))
    assert (found.text, found.correct, bool(found.why_not)) == (read, read == "B", not read)


@pytest.mark.parametrize(
    ("question", "reply", "read"),
    [
        ("Is it normal?", "No effusion, so yes it is normal", "yes"),
        ("Is it normal?", "No effusion.", ""),
        ("Is it normal?", "It is not normal.", "no"),
        ("Is it normal?", "**Yes**, there is no effusion.", "yes"),
        ("Is it normal?", "No it is not", "no"),
        ("Is it normal?", "Yes and no.", ""),
        ("Is it normal?", "Yes. No.", ""),
        ("Is it normal?", "I can't give a yes or no.", ""),
        ("Is it normal?", "I cannot say yes.", ""),
        ("Is it normal?", "Yes. Wait, no, there is a nodule.", "no"),
        ("Is it normal?", "Yes... actually, no.", "no"),
        ("Is it normal?", "No. Actually, it would be normal in a child.", "no"),
        ("Is it normal?", "Effusion: no. Mass: no.\nFinal answer: yes", "yes"),
        ("Is it normal?", "<think>yes</think>No", "no"),
        ("Is it normal?", "The eyes are not shown.", ""),
        ("Is there an effusion?", "No effusion.", "no"),
        ("Is there an effusion?", "There is a small effusion.", "yes"),
        ("Is there an effusion?", "There is an effusion without a pneumothorax.", "yes"),
        ("Is there an effusion?", "The effusion is not visible.", "no"),
        ("Is there an effusion?", "Negative for effusion.", "no"),
        ("Is there an effusion?", "An effusion cannot be excluded.", ""),
        ("Is there an effusion?", "An effusion is a collection of fluid.", ""),
        ("Is there an effusion?", "Is there an effusion?", ""),
        ("", "No idea.", ""),
        ("图片中包含肝脏吗?", "不包含", "no"),
        ("图片中包含肝脏吗?", "是的\uff0c包含肝脏。", "yes"),
        ("图片中包含肝脏吗?", "图片中不包含肝脏。", "no"),
        ("图片中包含肝脏吗?", "无法判断", ""),
    ],
)
def test_yes_or_no(question, reply, read):
    for answer in ("Yes", "包含"):
        found = read_reply(reply, Question(question, (answer,), {}, closed=True))
        assert (found.text, found.correct) == (read, read == "yes")


@pytest.mark.parametrize(
    ("question", "answer", "reply", "outcome"),
    [
        ("Which organ is enlarged?", "Liver", "The liver is enlarged.", True),
        ("Which organ is enlarged?", "Liver", "Liver and spleen", False),
        ("Which organ is enlarged?", "Liver", "Not the liver", False),
        ("Which organ is enlarged?", "Liver", "Spleen. Actually, the liver.", True),
        ("Which organ is enlarged?", "Liver", "Liver. Actually, this is common in cirrhosis.", True),
        ("Which organ is enlarged?", "Liver", "I'm sorry, but I can't help with that.", None),
        ("Which organs?", "Liver, Kidney", "kidneys and liver", True),
        ("Where is it?", "left lung", "right lung", False),
        ("Where is it?", "left upper, right lower", "right upper, left lower", False),
        ("Which type?", "hepatitis A", "hepatitis", False),
        ("Which type?", "Hepatitis A", "It is hepatitis a", True),
        ("Which germ?", "E. coli", "E. Coli", True),
        ("What is it?", "Cyst", "Cyst. Or a mass.", False),
        ("How many?", "1", "1. Liver\n2. Spleen", False),
        ("Which weighting?", "T2", "T1", False),
        ("Which modality?", "X-Ray", "It is an xray.", True),
        ("How many kidneys?", "2", "There are two kidneys.", True),
        ("How many kidneys?", "2", "2.0", True),
        ("How many kidneys?", "2", "1 or 2", False),
        ("How many kidneys?", "2", "More than 2", False),
        ("How many kidneys?", "2", "12", False),
        ("How dense?", "-50", "50 HU", False),
        ("How large?", "2.5 cm", "25 cm", False),
        ("Which arrow?", "A", "A mass lies at arrow C", False),
        ("Is this a CT or an MRI?", "MRI", "An MRI, not a CT", True),
        ("Is this a CT or an MRI?", "MRI", "CT", False),
        ("Is this a CT or an MRI?", "MRI", "Either CT or MRI", None),
        ("Is it in the left lung or the right lung?", "Right", "In the right lung, near the hilum", True),
        ("Which is bigger, the liver or the spleen?", "Liver", "The liver is bigger than the spleen.", True),
        ("Which is bigger, the liver or the spleen?", "Liver", "The spleen is bigger than the liver.", False),
        ("Which is biggest, liver, kidney or spleen?", "Spleen", "Liver, spleen", None),
        ("这是哪个器官?", "肝脏", "这是肝脏。", True),
        ("病变在左肺还是右肺?", "左肺", "右肺", False),
        ("有几个肾脏?", "2", "两个", True),
    ],
)
def test_short_answers(question, answer, reply, outcome):
    found = read_reply(reply, Question(question, (answer,), {}, closed=False))
    assert (None if found.why_not else found.correct) == outcome


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ("Yep, there is.", "yes"),
        ("Nope.", "no"),
        ("The pneumothorax has resolved.", "no"),
        ("Pneumothorax has been ruled out.", "no"),
        ("There is no effusion, pneumothorax or consolidation.", "no"),
        ("No doubt there is a pneumothorax.", "yes"),
        ("CT is needed to confirm a pneumothorax.", ""),
        ("Evaluate for pneumothorax.", ""),
        ("USER: Is there a pneumothorax? Say yes or no. ASSISTANT: No", "no"),
    ],
)
def test_informal_and_clinical_ways_to_say_yes_or_no(reply, read):
    assert read_reply(reply, Question("Is there a pneumothorax?", ("yes",), {}, closed=True)).text == read


@pytest.mark.parametrize(
    "reply",
    [
        "A mass has been ruled out.",
        "No consolidation, mass or edema.",
        "Mass is less likely.",
        "Mass is incorrect.",
        "A mass cannot be excluded.",
    ],
)
def test_a_denied_option_is_not_chosen(reply):
    assert read_reply(reply, Question("Which?", ("C",), FINDINGS, closed=True)).text == ""


@pytest.mark.parametrize(
    ("question", "answer", "reply", "correct"),
    [
        ("How large, in cm?", "5", "5 mm", False),
        ("How large, in cm?", "5", "5 ml", False),
        ("How large, in cm?", "5", "50 millimetres", True),
        ("How large, in cm?", "5 cm", "5", True),
        ("How large?", "5 cm", "5", False),
        ("How large?", "5 cm", "5 mm", False),
        ("How large?", "5 cm", "50 mm", True),
        ("How large?", "5 cm", "5 centimeters", True),
        ("How large?", "5 x 3 cm", "5 x 30 mm", False),
        ("How many?", "2", "Up to 2", False),
        ("How many?", "2", "2 is unlikely", False),
        ("How many?", "2", "Two lesions, no effusion.", True),
        ("How many weeks?", "6", "6 months", False),
        ("How many nodules exceed 5 mm?", "2", "Two nodules exceed 5 mm.", True),
    ],
)
def test_quantities(question, answer, reply, correct):
    assert read_reply(reply, Question(question, (answer,), {}, closed=False)).correct == correct
