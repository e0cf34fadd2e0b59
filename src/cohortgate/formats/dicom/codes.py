"""What a segment or an ROI says of itself, beside its name."""

from typing import Any

_TYPES = ("SegmentedPropertyTypeCodeSequence", "RTROIIdentificationCodeSequence")
_REGIONS = ("AnatomicRegionSequence",)
_MODIFIERS = ("SegmentedPropertyTypeModifierCodeSequence", "AnatomicRegionModifierSequence")


def details_of(item: Any, description: object) -> tuple[str, ...]:
    """Return an item's laterality or other modifiers, its coded type and region, and its description."""
    types, regions = _codes([item], _TYPES), _codes([item], _REGIONS)
    modifiers = _codes([item, *types, *regions], _MODIFIERS)
    meanings = (
        " ".join(dict.fromkeys(str(code.get("CodeMeaning") or "") for code in codes))
        for codes in (modifiers, types, regions)
    )
    return (*meanings, str(description or ""))


def _codes(items: list[Any], keywords: tuple[str, ...]) -> list[Any]:
    return [code for item in items for keyword in keywords for code in item.get(keyword) or ()]
