# A Databricks asset bundle. In this folder:
#   databricks bundle deploy --var node_type=NODE_TYPE
# It has not been tried on Databricks itself; see docs/deployment.md.

bundle:
  name: rrnorm

variables:
  node_type:
    description: The cloud's name for the cluster's machines.
  spark_version:
    description: For a `full` bundle, use an ML runtime, such as 16.4.x-gpu-ml-scala2.12.
    default: 16.4.x-scala2.12

sync:
  paths: [., ../../jobs]

artifacts:
  rrnorm:
    type: whl
    path: ../..
    build: python -m pip wheel --no-deps --wheel-dir dist .

resources:
  jobs:
    nightly:
      name: rrnorm nightly
      max_concurrent_runs: 1
      schedule:
        quartz_cron_expression: 0 0 2 * * ?
        timezone_id: Asia/Shanghai
      tasks:
        - task_key: normalize
          # Runtime 17.3 and later have no spark-submit task.
          spark_python_task:
            python_file: ../../jobs/normalize.py
            parameters: [--config, "${workspace.file_path}/conf/databricks/job.yaml"]
          libraries:
            # With no extras: the runtime has its own Spark and Delta.
            - whl: ../../dist/*.whl
            # For a `full` bundle, on an ML runtime:
            # - pypi: {package: faiss-cpu}
            # These releases keep the runtime's protobuf.
            # - pypi: {package: onnx==1.17.0}
            # - pypi: {package: onnxruntime==1.20.1}
          new_cluster:
            spark_version: ${var.spark_version}
            node_type_id: ${var.node_type}
            num_workers: 2
            data_security_mode: SINGLE_USER
            # spark_env_vars:
            #   LLM_API_KEY: "{{secrets/rrnorm/llm-api-key}}"
