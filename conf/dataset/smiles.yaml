# A CSV or TSV of molecules, by dataset.path= and dataset.targets=.
source: smiles
inputs: smiles
batch_size: 64
