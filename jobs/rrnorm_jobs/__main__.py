"""`python -m rrnorm_jobs` is the `rrnorm` command."""

from rrnorm_jobs.cli import main

main(prog_name="rrnorm")
