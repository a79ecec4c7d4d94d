# Any PyG dataset, by dataset.loader= and dataset.arguments=.
source: pyg
_target_: lrgnn.data.readers.pyg_datasets.load_pyg
