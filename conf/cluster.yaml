# A cluster with GPUs, reading the hospital's database:
#   spark-submit --properties-file conf/cluster.properties jobs/normalize.py --config conf/cluster.yaml

bundle: /srv/rrnorm/bundles/guolin-full   # on the driver; the job sends it to the executors

source:
  format: jdbc
  url: jdbc:postgresql://his-replica.example:5432/his
  table: emr.diagnoses                    # or `query: SELECT ...`
  user: rrnorm
  password_env: HIS_PASSWORD
  partition_column: diagnosis_id          # a number, date or timestamp
  partitions: 16                          # also the most connections
  keys: [hospital_id, diagnosis_id]
  text: diagnosis_text
  carry: [visit_id, visit_date]
  where: cancelled IS NOT TRUE
  group: hospital_id

output:
  path: hdfs:///warehouse/rrnorm

report:
  folder: /srv/rrnorm/reports             # on the driver

texts_per_task: 4000                      # a GPU wants larger batches than the default

llm:
  base_url: http://llm.example:8000/v1
  model: qwen3
  api_key_env: LLM_API_KEY                # read on the driver
  requests_per_minute: 3000
  tokens_per_minute: 2000000
  max_tokens: 50000000                    # one run's spending cap
  tasks: 4                                # no more than the cluster can run at once
  max_fallback_share: 0.05                # beyond this, publish and exit with code 6
  extra_body:
    chat_template_kwargs: {enable_thinking: false}
