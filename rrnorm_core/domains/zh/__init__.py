"""Reading Chinese: segments, assertions and the sure levels."""
