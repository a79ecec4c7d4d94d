# Generated: rings whose class is the distance between two marked nodes.
source: rings
_target_: lrgnn.data.readers.generated.generate_rings
