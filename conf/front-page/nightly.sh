#!/bin/sh
# Codes a night's diagnoses and operations. Each runs even if the other fails, and the exit code is
# that of the first failure (docs/job.md).
status=0
for job in diagnoses operations; do
    rrnorm run --config "$(dirname "$0")/$job.yaml" "$@"
    code=$?
    [ "$status" -eq 0 ] && status=$code
done
exit "$status"
