"""Reading English, where a text is one phrase."""
