from cohortgate.demo.lidc.nodules import group_nodules
from tests.demo.lidc.scenes import Scene, around, scan_of


def bar(start, stop, **options):
    return [around((start, stop), (10, 12), **options)]


def groups(folder, *outlines):
    nodules = group_nodules(scan_of(folder, Scene(outlines)))
    return [(nodule.name, [outline.id for outline in nodule.outlines], nodule.readers) for nodule in nodules]


def test_outlines_that_share_a_voxel_are_one_nodule(tmp_path):
    found = groups(tmp_path, bar(10, 14), bar(50, 54), bar(13, 20), bar(51, 53), bar(12, 15))
    assert found == [("P1_0001", [1, 3, 5], 3), ("P1_0002", [2, 4], 2)]


def test_neighbours_in_plane_or_on_the_next_slice_stay_apart(tmp_path):
    found = groups(tmp_path, bar(10, 14), bar(14, 18), bar(10, 14, z_mm=6))
    assert found == [("P1_0001", [1], 1), ("P1_0002", [2], 1), ("P1_0003", [3], 1)]


def test_four_outlines_are_not_four_readers_when_one_reader_may_have_drawn_two(tmp_path):
    found = groups(tmp_path, bar(10, 20), bar(10, 20), bar(10, 14), bar(16, 20))
    assert found == [("P1_0001", [1, 2, 3, 4], None)]


def test_there_are_never_five_readers(tmp_path):
    assert groups(tmp_path, *[bar(10, 20)] * 5) == [("P1_0001", [1, 2, 3, 4, 5], None)]


def test_a_scan_without_outlines_has_no_nodules(tmp_path):
    assert groups(tmp_path) == []
