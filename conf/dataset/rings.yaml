# Generated: rings whose class is the distance between two marked nodes.
source: rings
_target_: lrgnn.data.readers.generated.generate_rings
near: 5  # No network of a depth under near / 2 can tell the classes apart.
graphs: 240
