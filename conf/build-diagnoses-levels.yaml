# A bundle for Chinese diagnoses in which the coders' own past choices come before the code table.
#   rrnorm build --termbase FILE --edition NAME --labels FILE --out DIR --config build-diagnoses-levels.yaml
domain: zh_diagnosis
levels:
  - name: labelled        # keeps the labelled texts in the bundle
    dictionary: labelled
    disambiguation: majority
  - sure
  - ranker
