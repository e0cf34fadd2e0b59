"""CheXpert's 14 chest findings, and the phrases that name them here."""

from collections.abc import Mapping
from types import MappingProxyType

NO_FINDING = "no finding"
SUPPORT_DEVICES = "support devices"


def _phrases(listed: str) -> tuple[str, ...]:
    return tuple(listed.split(", "))


CHEST_FINDINGS: Mapping[str, tuple[str, ...]] = MappingProxyType(
    {
        NO_FINDING: (),
        "enlarged cardiomediastinum": _phrases(
            "enlarged cardiomediastinum, enlarged cardiomediastinal, enlarged mediastinum, "
            "widened mediastinum, wide mediastinum, widened cardiomediastinal, prominent mediastinum"
        ),
        "cardiomegaly": _phrases(
            "cardiomegaly, enlarged heart, enlarged cardiac, large heart, borderline heart, "
            "increased heart size, prominent heart size, prominent cardiac silhouette"
        ),
        "lung opacity": _phrases(
            "opacity, opacification, infiltrate, airspace disease, air space disease, airspace process, "
            "ground glass, haziness"
        ),
        "lung lesion": _phrases(
            "nodule, mass, masslike, lung lesion, cavitary lesion, tumor, tumour, carcinoma"
        ),
        "edema": _phrases("edema, heart failure, chf, fluid overload, volume overload"),
        "consolidation": _phrases("consolidation, consolidative"),
        "pneumonia": _phrases("pneumonia, pneumonitis, bronchopneumonia, infection, infectious"),
        "atelectasis": _phrases("atelectasis, atelectatic, collapse"),
        "pneumothorax": _phrases("pneumothorax, pneumothoraces, hydropneumothorax, pleural air"),
        "pleural effusion": _phrases("effusion, pleural fluid, hydrothorax, hydropneumothorax"),
        "pleural other": _phrases(
            "pleural thickening, pleural plaque, pleural scar, pleural scarring, fibrothorax, "
            "pleural calcification, calcified pleural, fissure thickening, apical capping"
        ),
        "fracture": _phrases("fracture"),
        SUPPORT_DEVICES: _phrases(
            "catheter, tube, picc, pacemaker, pacer, defibrillator, aicd, icd, port, stent, stimulator, "
            "central line, venous line, jugular line, subclavian line, drain, tracheostomy, device, "
            "prosthetic valve, valve prosthesis, valve replacement, generator"
        ),
    }
)

LOOK_ALIKES: Mapping[str, str] = {
    "cardiomegaly": r"heart (?:failure|border)|cardiac (?:lead|device|monitor)"
    r"|(?:behind|over|overl\w+|obscur\w+|to|near|above|below) the (?:\w+ )?(?:heart|cardiac)",
    "lung lesion": r"mass effect|(?:mediastinal|pericardial|thyroid|breast|paratracheal) (?:mass|nodul)\w*",
    "edema": r"(?:tissue|subcutaneous|extremity|leg) o?edema",
    "pneumonia": r"(?:granulomatous|histoplasmosis) (?:\w+ )?infection",
    "atelectasis": r"vertebral (?:body )?collapse|collapsed? (?:of (?:\w+ ){1,3})?vertebra",
    "pleural effusion": r"(?<!pleural and )(?<!pleural or )(?:pericardial|joint) effusion",
    "fracture": r"fractur\w+ (?:of )?(?:\w+ ){0,3}(?:wire|sternotomy|lead|catheter)"
    r"|(?:wire|lead)s? (?:is |are )?fractur",
}
"""For a finding, a pattern of wordings that share its words and mean something else."""
