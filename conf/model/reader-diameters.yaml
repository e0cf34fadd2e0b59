# Not a model: the diameter of the fourth radiologist's outline.
predictions: data/lidc/diameters/reader.csv
