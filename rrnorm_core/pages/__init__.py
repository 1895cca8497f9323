"""Self-contained HTML: reports, and what notebooks display."""
