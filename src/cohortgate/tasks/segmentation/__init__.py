"""The segmentation task: predicted label maps, scored against reference ones."""
