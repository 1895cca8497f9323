# The general system of Chen and others (2020): a look-up that forgives spelling and needs no
# labels. The `context` settles names that mean several terms.
#   rrnorm build --termbase FILE --edition NAME --out DIR --config general.yaml
levels:
  - name: general
    modify: [abbreviations, lower_case, lemmas, generic_names, stop_words]
    matcher: fuzzy
    disambiguation: context
