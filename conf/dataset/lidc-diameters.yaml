# The same nodules from LIDC-IDRI. A nodule's diameter is the mean of three radiologists': that of the
# sphere which has the volume of their outline.
reference: data/lidc/diameters/reference.csv
cohort: data/lidc/cohort.csv
eval:
  units: mm
