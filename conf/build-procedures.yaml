# A bundle for Chinese operations, coded to ICD-9-CM-3. Every value here is the default for such a
# table, so the file is only a place to start from.
#   rrnorm build --termbase FILE --edition NAME --labels FILE --out DIR --config build-procedures.yaml
domain: zh_procedure
levels: [sure, ranker]
choose: 0.55        # a second term must be this likely
last_resort: 0.02   # the first need only be this likely; 1 turns that off

# Tables that extend rrnorm_core/knowledge/zh_procedure/, such as your surgeons' synonyms.tsv.
# knowledge: knowledge/
