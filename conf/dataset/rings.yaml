# Generated: rings whose class is the distance between two marked nodes.
source: rings
batch_size: 32
search_hidden: 32
