# The settings of a build, at their defaults. Keep only those that you change.
#   rrnorm build --termbase FILE --edition NAME --out DIR --config build.yaml

profile: fast
seed: 0
target_precision: 0.95
keep_unknown_labels: false
synthetic_examples: null       # by default, the fewer the labels, the more

# Files; docs/bundles.md
labels_termbase: null
morphology: null
local_terms: null
knowledge: null
crosswalk: null
grey_list: null
sheet: null                    # of the termbase, in a workbook with several
labels_sheet: null
columns: {code: null, name: null, text: null, label: null}

# Vocabularies and levels; docs/vocabularies.md. A null takes the domain's value.
domain: null
unit: character               # English reads by `word`
levels: null
choose: null
last_resort: null
wordnet: null

# Decomposition; docs/llm.md
atoms: true
fact_threshold: 0.4            # an atom must be this like some term, by n-gram cosine
atomic_sampling: local         # or llm, or "off"
knowledge_enhancement: false   # needs `llm`
recorded_components: null
verdicts: null                 # a judge's: a job's YAML, or an output of `normalize --llm`
llm: null                      # with an endpoint, the labelled texts are sent to it

neural:                        # used by `profile: full`
  device: null                 # where to train; by default, on a GPU if there is one
  min_examples: 4000           # synthetic examples fill the labelled ones up to this number
  encoder:
    backbone: google-bert/bert-base-chinese   # a Hugging Face name or folder, of the BERT family
    layers: 3                  # how many of its first layers are kept
    dimensions: 256
    loss: softmax              # or triplet, as in RR-Norm
    margin: 1.0                # of the triplet loss
    negatives: 4               # for each text and epoch
    online_negatives: true     # mined anew by the model before each later epoch
    atomic_sampling: false     # also learn from each atom and the terms assigned to it
    epochs: 4                  # 0 uses the backbone as it is
    batch_size: 32
    learning_rate: 0.00015
  selector:                    # null leaves it out
    layers: 4
    branches: true             # the masked branches for disease, site and operation
    candidates: 8              # the most that it reads with one mention
    epochs: 2
    batch_size: 16
    learning_rate: 0.0001
