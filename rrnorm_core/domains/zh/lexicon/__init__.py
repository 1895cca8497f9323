"""Rules that rewrite a doctor's Chinese into a code table's wording."""
