# The diagnoses of a 病案首页 table, one stay to a row. See docs/visits.md.

bundle: bundles/guolin

source:
  format: csv
  path: emr/front-page.csv
  encoding: GB18030
  keys: [病案号, 住院次数]
  text: [主要诊断, 其他诊断1, 其他诊断2, 其他诊断3]
  doctor_code: [主要诊断编码, 其他诊断编码1, 其他诊断编码2, 其他诊断编码3]
  sex: 性别
  birth_date: 出生日期
  admission_date: 入院日期
  department: 出院科别
  # not_principal: rules/not-principal.tsv

output:
  path: warehouse/diagnoses

suspected: inpatient
