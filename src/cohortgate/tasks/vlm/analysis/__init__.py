"""Statistics over saved grades of the VLM benchmark: pass rates, saturation and calibration."""
