"""Keeps one session warm for `spark_speed.py`: runs the job for each configuration named on stdin.

It uses only what every release has, so that it can drive a released checkout too.
"""

import sys

import rrnorm_jobs
from rrnorm_jobs.job import session

if __name__ == "__main__":
    with session({}) as spark:
        for line in sys.stdin:
            print(rrnorm_jobs.run(line.strip(), spark).stage_seconds, flush=True)
