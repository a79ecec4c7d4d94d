source: pyg
_target_: lrgnn.data.readers.pyg.load_pyg
inputs: smiles
name: peptides-func
loader: torch_geometric.datasets.LRGBDataset
arguments: {name: Peptides-func}
task: multilabel
metric: average_precision
batch_size: 64
