"""Small valid files. Each scene writes its own to `in/`, and returns what a user would do with them."""

import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK
import yaml
from PIL import Image

import cohortgate
from cohortgate.agreement import compare_readers
from cohortgate.core.options import Options
from cohortgate.formats.images.rendering import render
from cohortgate.formats.tables.cohort_table import read_cohort
from cohortgate.results.evidence import verify_evidence
from cohortgate.tasks.segmentation.aggregate import aggregate
from cohortgate.tasks.vlm.corpus.images import Corpus
from cohortgate.tasks.vlm.matrix import Matrix
from cohortgate.tasks.vlm.specs import read_specs
from tests import dicom_scenes
from tests.formats.pictures import write_image
from tests.tasks.agent import scenes as agent_scenes
from tests.tasks.boxes import scenes as box_scenes
from tests.tasks.findings import scenes as finding_scenes
from tests.tasks.segmentation.aggregate.runs import course_run
from tests.tasks.vlm import scenes as vlm_scenes
from tests.volumes import write_label_map

IN = Path("in")
SCENES = {}
COHORT = "case,patient,split,sex,age\na,p,test,F,41\nb,q,test,M,70\nc,q,test,M,55\n"
SCORES = "case,dice,error\na,0.5,1\nb,0.7,2\nc,0.9,4\n"
MASK = np.zeros(dicom_scenes.SHAPE, np.uint8)
MASK[2:6, 3:7, 1:4] = 1


def scene(build):
    SCENES[build.__name__] = build
    return build


def written(name, text, folder=IN):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


def scoring(*arguments, **options):
    return lambda: cohortgate.score(*arguments, **options).save("out")


def itk_file(path, **fields):
    image = SimpleITK.GetImageFromArray(MASK.T)
    for key, value in fields.items():
        image.SetMetaData(key, value)
    SimpleITK.WriteImage(image, path, useCompression=path.suffix == ".nrrd")
    return path


def against_itself(path, **options):
    """The damaged file is first the prediction, and then both sides."""
    clean = Path(path.name)
    clean.write_bytes(path.read_bytes())

    def use():
        cohortgate.score("segmentation", path, path, **options)
        cohortgate.score("segmentation", clean, path, **options).save("out")

    return use


@scene
def nifti():
    return against_itself(write_label_map(IN / "a.nii.gz", MASK), resample="nearest")


@scene
def nifti_2():
    return against_itself(write_label_map(IN / "a.nii", MASK.astype(np.float32), version=2))


@scene
def nrrd():
    segment = {"Segment0_Name": "heart", "Segment0_Layer": "0", "Segment0_LabelValue": "1"}
    return against_itself(itk_file(IN / "a.seg.nrrd", **segment))


@scene
def metaimage():
    return against_itself(itk_file(IN / "a.mha"))


@scene
def png_mask():
    Image.fromarray(MASK[..., 2]).save(IN / "a.png")
    return against_itself(IN / "a.png")


@scene
def dicom_seg():
    series = dicom_scenes.write_series(Path("scan"))
    return against_itself(dicom_scenes.write_seg(IN / "a.dcm", series, {"heart": MASK}))


@scene
def dicom_rtstruct():
    series = dicom_scenes.write_series(Path("scan"))
    outline = {"heart": [(z, dicom_scenes.around((2, 6), (3, 7))) for z in (1, 2)]}
    return against_itself(dicom_scenes.write_rtstruct(IN / "a.dcm", series, outline), images="scan")


@scene
def dicom_series():
    series = dicom_scenes.write_series(IN, MASK[..., :3])
    for path in sorted(IN.iterdir()):
        path.rename(f"{path}.dcm")
    outline = {"heart": [(1, dicom_scenes.around((2, 6), (3, 7)))]}
    path = dicom_scenes.write_rtstruct(Path("a.dcm"), series, outline)
    return scoring("segmentation", path, path, images="in")


@scene
def dicom_image():
    window = {"WindowCenter": 40, "WindowWidth": 400, "RescaleSlope": 1, "RescaleIntercept": -10}
    paths = [write_image(IN / "ct.dcm", MASK.T, **window), write_image(IN / "mr.dcm", MASK.T[2], "u1")]
    return lambda: list(map(render, paths))


@scene
def pictures():
    exif = Image.Exif()
    exif[274] = 6
    for suffix in ("png", "jpg", "tif", "bmp", "gif", "webp"):
        Image.fromarray(MASK[..., 2] * 200).save(IN / f"a.{suffix}", exif=exif)
    return lambda: list(map(render, sorted(IN.iterdir())))


@scene
def workbook_and_parquet():
    table = pd.read_csv(written("cohort.csv", COHORT, Path()))
    table.to_excel(IN / "a.xlsx", index=False)
    table.to_parquet(IN / "a.parquet")
    return lambda: [read_cohort(path, Options(bins={"age": [50]})) for path in sorted(IN.iterdir())]


@scene
def table():
    return scoring("table", written("c.csv", COHORT), written("a.csv", SCORES), bins={"age": [50]})


@scene
def rules():
    result = cohortgate.score("table", written("c.csv", COHORT, Path()), written("a.csv", SCORES, Path()))
    require = [
        {"metric": "dice", "margin": 0.1, "by": {"sex": ["F"]}},
        {"metric": "d*", "at_least": 0.2},
        {"metric": "dice", "broken_by": 0.1, "max_share": 0.5},
    ]
    content = {"require": require, "watch": {"metric": ["error"], "by": "all", "margin": 1}}
    content |= {"never_worse": ["dice"], "sentinels": ["a"], "max_missing": 1, "max_unscored": 0.1}
    path = written("rules.yaml", yaml.safe_dump(content))
    return lambda: cohortgate.compare(result, result, rules=path).save("out")


@scene
def classification():
    reference = written("r.csv", "case,mass,edema\na,1,0\nb,0,1\nc,1,1\n")
    return scoring(
        "classification", reference, written("p.csv", "case,mass,edema\na,.9,.2\nb,.4,.6\nc,.3,.8\n")
    )


@scene
def measurement():
    reference = written("r.csv", "case,age,sex\na,10,f\nb,20.5,m\nc,31,f\n")
    return scoring("measurement", reference, written("p.csv", "case,age\na,11\nb,19\nc,33.5\n"))


@scene
def report_text():
    reference = written("r.csv", "case,text,sex\na,Small effusion.,f\nb,No edema.,m\n")
    prediction = written("p.csv", "case,text\na,No effusion.\nb,No edema.\n")
    return scoring("report_text", reference, prediction)


@scene
def findings_table():
    reference = written("r.csv", "case,name,status\na,mass,present\na,edema,absent\nb,mass,absent\n")
    return scoring("findings", reference, written("p.csv", "case,mass,edema\na,present,\nb,,absent\n"))


@scene
def findings_manifest():
    cases = {
        "a": ({"acl": "torn"}, {"acl": "torn"}, "left"),
        "b": ({"pcl": "torn"}, {"acl": "fine"}, "right"),
    }
    return scoring("findings", finding_scenes.write_manifest(IN, cases))


@scene
def retrieval():
    qrels = written("qrels.txt", "a 0 d1 2\na 0 d2 0\nb 0 d2 1\n")
    return scoring("retrieval", qrels, written("run.txt", "a Q0 d1 1 2.5 x\na Q0 d2 2 1 x\nb Q0 d1 1 1 x\n"))


@scene
def retrieval_tables():
    qrels = written("r.csv", "case,document,relevance\na,d1,2\na,d2,0\nb,d2,1\n")
    return scoring(
        "retrieval", qrels, written("p.csv", "case,document,rank,score\na,d1,1,2\na,d2,2,1\nb,d1,1,1\n")
    )


@scene
def boxes_coco():
    objects = [{"bbox": [10, 10, 30, 30], "area": 900, "iscrowd": 0}, {"bbox": [50, 50, 9, 9], "image_id": 2}]
    results = [{"bbox": [11, 10, 30, 30], "score": 0.9}, {"bbox": [0, 0, 5, 5], "score": 0.4}]
    return scoring("boxes", *box_scenes.write_coco(IN, objects, results, images=(1, 2)))


@scene
def boxes_manifest():
    manifest = box_scenes.Manifest.of(IN, {"a": [[10, 10, 30, 30]], "b": [[5, 5, 50, 50]]})
    lines = [
        box_scenes.line(image, [[11, 10, 30, 30, 0.9]], turn) for image in "ab" for turn in ("none", "rot90")
    ]
    return scoring("boxes", manifest.folder, box_scenes.write_lines(IN / "found.jsonl", lines))


@scene
def boxes_tables():
    reference = "case,image_width,image_height,x1,y1,x2,y2,ignore\na,99,99,1,1,30,30,0\nb,99,99,5,5,20,20,1\n"
    found = "case,x1,y1,x2,y2,score\na,2,1,30,30,0.9\nb,40,40,50,50,0.3\n"
    return scoring(
        "boxes",
        written("r.csv", reference),
        written("p.csv", found),
        reference_format="xyxy",
        prediction_format="xyxy",
    )


@scene
def boxes_yolo():
    written("r/a.txt", "0 0.5 0.5 0.2 0.2\n1 0.2 0.2 0.1 0.1\n")
    written("r/classes.txt", "cyst\nmass\n")
    written("p/a.txt", "0 0.5 0.5 0.2 0.25 0.9\n1 0.7 0.7 0.1 0.1 0.4\n")
    return scoring("boxes", IN / "r", IN / "p")


@scene
def boxes_wider():
    reference = written("r.txt", "0--P/a.jpg\n2\n10 10 30 30 0 0 0 0 0 0\n50 50 20 20 1 0 0 1 0 0\n")
    return scoring(
        "boxes", reference, written("p/0--P/a.txt", "0--P/a.jpg\n1\n11 10 30 30 0.9\n").parent.parent
    )


@scene
def agent():
    return scoring("agent", *agent_scenes.write_run(IN, count=11))


@scene
def vlm_transcripts():
    tasks = vlm_scenes.write_tasks(IN / "tasks", vlm_scenes.task("T-1"))
    lines = [vlm_scenes.transcript("T-1", "A left pneumothorax.", trial) for trial in (0, 1)]
    return scoring("vlm", tasks, vlm_scenes.write_lines(IN / "saved.jsonl", lines))


@scene
def vlm_grades():
    tasks = vlm_scenes.write_tasks(Path("tasks"), vlm_scenes.task("T-1"))
    lines = [vlm_scenes.grade("T-1", bool(trial), trial) for trial in (0, 1)]
    return scoring("vlm", tasks, vlm_scenes.write_lines(IN / "saved.jsonl", lines))


@scene
def vlm_corpus():
    tasks = vlm_scenes.write_tasks(Path("tasks"), vlm_scenes.task("T-1"))
    saved = vlm_scenes.write_lines(Path("saved.jsonl"), [vlm_scenes.transcript("T-1", "Normal.")])
    corpus = vlm_scenes.write_corpus(IN, "T-1")
    return lambda: (Corpus.read(corpus).digest, scoring("vlm", tasks, saved, corpus="in")())


@scene
def vlm_matrix():
    vlm_scenes.write_tasks(Path("tasks"), vlm_scenes.task("T-1"))
    models = [{"name": "old", "provider": "openai", "model_id": "m", "base_url": "http://127.0.0.1:1/v1"}]
    content = {"tasks_dir": "tasks", "n_trials": 2, "task_ids": ["T-1"], "models": models}
    path = written("matrix.yaml", json.dumps(content))

    def use():
        matrix = Matrix.read(path)
        matrix.named_models(path)
        matrix.select(read_specs(matrix.tasks_folder(path)), path)

    return use


@scene
def agreement():
    readers = [written(f"{n}.csv", f"case,mass,edema\na,1,0\nb,0,{n % 2}\nc,1,1\n") for n in range(3)]
    return lambda: compare_readers("findings", readers).save("out")


@scene
def aggregated_runs():
    for seed in (0, 1):
        course_run(IN, f"unet_fold{seed}", seed, patients="AB"[seed])
    return partial(aggregate, IN)


@scene
def bundle():
    kept = Path(__file__).parents[1] / "compatibility/v1/classification"
    shutil.copytree(kept, IN, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.html", "*.csv"))
    return lambda: cohortgate.compare(IN, kept).save("out")


@scene
def evidence():
    archive = shutil.copy(Path(__file__).parents[1] / "compatibility/v1/evidence.zip", IN)
    return partial(verify_evidence, Path(archive), None)
