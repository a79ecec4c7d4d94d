# @package _global_
# A CSV or TSV of texts, by dataset.path= and dataset.targets=.
defaults:
  - override /dataset/kind: text

dataset:
  source: text
  _target_: lrgnn.applied.readers.texts.read_own_texts
  batch_size: 32
  min_texts: 5  # A rare word may be a name or a number, and a saved model lists its words.
