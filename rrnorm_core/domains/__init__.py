"""What differs between Chinese diagnoses, Chinese operations and English."""
