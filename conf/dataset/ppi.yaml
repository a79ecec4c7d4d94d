# @package _global_
defaults:
  - override /dataset/kind: nodes

dataset:
  source: pyg
  _target_: lrgnn.applied.readers.pyg_datasets.load_pyg
  name: PPI
  loader: torch_geometric.datasets.PPI
  metric: micro_f1
  batch_size: 4000  # nodes: about two graphs
# With 45,000 labelled nodes it needs none of the citation graphs' regularisation.
search: {dropout: 0.0, weight_decay: 0.0}
train: {dropout: 0.0, weight_decay: 0.0, label_smoothing: 0.0, consistency: 0.0}
tune: {dropout: [0.0, 0.1], weight_decay: [0.0, 0.0]}
protocol: {repeats: 1}
