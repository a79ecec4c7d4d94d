"""AutoAttend (Guan et al., 2021): its space, its network and its evolution."""
