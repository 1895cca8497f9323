# Build settings for English vocabularies. A build's own configuration overrides them.
unit: word
atoms: false
atomic_sampling: "off"
# A phrase mostly has one concept: the best is given even if unlikely, and a second only if likely.
choose: 0.5
last_resort: 0.01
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
neural:
  encoder:
    backbone: sentence-transformers/all-MiniLM-L6-v2
    layers: 6
    dimensions: 384
    epochs: 0         # used as it is
  selector: null
