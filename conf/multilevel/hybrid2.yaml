# Hybrid 2 of Chen and others (2020): exact levels, then the Siamese attention encoder.
# It needs labels and the `neural` extra.
#   rrnorm build --termbase FILE --edition NAME --labels FILE --out DIR --config hybrid2.yaml
levels:
  # Exact matches: the least modified first, and the narrowest dictionary first.
  - name: labelled
    modify: &light [abbreviations, lower_case]
    dictionary: labelled
    disambiguation: majority
  - {name: seen, modify: *light, dictionary: seen, disambiguation: majority}
  - name: labelled_modified
    modify: &every [abbreviations, lower_case, lemmas, generic_names, stop_words, word_order]
    dictionary: labelled
    disambiguation: majority
  - {name: seen_modified, modify: *every, dictionary: seen, disambiguation: majority}
  - {name: exact, modify: *light, disambiguation: similarity}
  - {name: modified, modify: *every, disambiguation: similarity}
  # Ranking: the last level takes whatever shares a word with a name.
  - name: seen_ranked
    modify: &plain [abbreviations, lower_case, lemmas, generic_names, stop_words]
    dictionary: seen
    matcher: attention
    min_score: 0.9
    disambiguation: majority
  - name: all_words_ranked
    modify: *plain
    query: all_words
    matcher: attention
    min_score: 0.9
    disambiguation: similarity
  - {name: ranked, modify: *plain, matcher: attention, disambiguation: similarity}
