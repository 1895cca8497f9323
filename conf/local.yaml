# One machine:  rrnorm run --config conf/local.yaml
# Relative paths start at the working directory. docs/job.md lists every key.

bundle: bundles/guolin             # from `rrnorm build`

source:
  format: parquet                  # or delta, csv, jdbc; or `table: catalog.schema.name`
  path: emr/diagnoses
  # encoding: GB18030              # for a CSV file from Chinese Excel
  keys: [hospital_id, diagnosis_id]
  text: diagnosis_text
  group: hospital_id               # stop if one hospital's rows suddenly vanish
  # visit: [hospital_id, visit_id] # code a visit's rows together; docs/visits.md
  # sex: sex
  # age: age
  # department: department
  # carry: [visit_date]            # copied into the output
  # where: cancelled IS NOT TRUE   # a row that stops matching is deleted from the output
  # suspected: is_suspected        # a column that flags the whole row as suspected
  # doctor_code: icd_code          # compared with our codes, never overwritten

output:
  path: warehouse/rrnorm           # or `schema: catalog.schema`

suspected: exclude                 # or `inpatient`, which counts suspected diagnoses

# Without this section, no text leaves the machine.
# llm:
#   base_url: http://127.0.0.1:8000/v1
#   model: qwen3
#   judge: true                    # docs/judge.md; it sends precedents too
#   requests_per_minute: 600       # for the whole job
#   api_key_env: LLM_API_KEY       # the variable's name, not the key
