# A `full` bundle with all twelve layers of BERT, for machines with a GPU; see docs/accuracy.md.
#   rrnorm build --termbase FILE --edition NAME --labels FILE --out DIR --config build-gpu.yaml
profile: full
neural:
  encoder: {layers: 12, epochs: 6, learning_rate: 0.00008}
  selector: {layers: 12, epochs: 3, learning_rate: 0.00005}
