"""Turns doctors' wording into the code table's, by word lists and rules."""
