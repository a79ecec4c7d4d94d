# Any TUDataset by dataset.name=, or a folder or zip in that format by dataset.path=.
node_attributes: true
