"""Features, the rankers and calibration."""
