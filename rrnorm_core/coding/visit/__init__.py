"""The visit stage: codes that depend on the patient and on the visit's other diagnoses."""
