# The job's configuration on Databricks. databricks.yml, beside it, schedules the job.

bundle: /Volumes/main/rrnorm/bundles/guolin
ship_bundle: false                 # every node can read the volume

source:
  table: main.emr.diagnoses
  keys: [hospital_id, diagnosis_id]
  text: diagnosis_text
  group: hospital_id

output:
  schema: main.rrnorm

report:
  folder: /Volumes/main/rrnorm/reports

# llm:
#   base_url: https://llm.example/v1
#   model: qwen3
#   requests_per_minute: 600
#   api_key_env: LLM_API_KEY       # set from a secret in databricks.yml
