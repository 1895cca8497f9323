# A bundle for an English vocabulary: a table with a row for each synonym, or UMLS's MRCONSO.RRF.
# Every value here is the default for such a table, so the file is only a place to start from.
#   rrnorm build --termbase FILE --edition NAME --labels FILE --out DIR --config build-english.yaml
domain: en
levels:
  - name: labelled
    modify: &every [abbreviations, lower_case, lemmas, generic_names, stop_words, word_order]
    dictionary: labelled
    disambiguation: majority
  - sure
  - name: exact
    modify: [abbreviations, lower_case]
  - name: modified
    modify: *every
  - ranker
neural:             # used by --profile full
  encoder:
    backbone: sentence-transformers/all-MiniLM-L6-v2
    layers: 6
    dimensions: 384
    epochs: 0         # used as it is
  selector: null

# Tables that extend rrnorm_core/knowledge/en/, such as abbreviations.tsv and generic_names.tsv.
# knowledge: knowledge/
