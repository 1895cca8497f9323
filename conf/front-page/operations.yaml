# The operations of the same table. conf/build-procedures.yaml builds the bundle.

bundle: bundles/procedures

source:
  format: csv
  path: emr/front-page.csv
  encoding: GB18030
  keys: [病案号, 住院次数]
  text: [主要手术, 其他手术1, 其他手术2]
  doctor_code: [主要手术编码, 其他手术编码1, 其他手术编码2]
  where: coalesce(`主要手术`, `其他手术1`, `其他手术2`) IS NOT NULL   # stays with an operation

output:
  path: warehouse/operations
