# Any PyG dataset, by dataset.loader= and dataset.arguments=.
source: pyg
