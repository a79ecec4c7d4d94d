# What architecture= knows by name.

# The best architecture for each dataset in Table 2 of Wei et al. (2023): each node's merge and
# sources, from node 1 on. All are Full, with GCN and GSUM.
lrgnn:
  nci1: >-
    lstm 0; concat 0; mean 0 2; max 0 1; max 0 2 3 4; att 0 4 5; mean 0 2 5 6; concat 3;
    concat 2 3 4 5 8; att 1 2 3 7 8 9; att 2 3 9; mean 0 4 7 8 10; sum 0 1 3 4 6 8 9 11
  nci109: >-
    concat 0; max 1; mean 2; lstm 1 3; att 0 4; att 0 1 4; lstm 0 2 5; lstm 3 4 5; sum 3 4 5 6 8
  dd: >-
    max 0; concat 0; sum 1; att 3; att 1 3; max 1 2 3 4 5; lstm 0 1 2 6; concat;
    concat 0 2 3 4 7; max 0 5 6 9; max 2 7 8 10; mean 1 5 7 9 10 11;
    max 0 1 2 3 4 5 6 7 8 9 10 11 12
  proteins: >-
    mean 0; max 1; lstm; lstm 2; max 3 4; mean 0 1 3 4 5; concat 0 2 4 6; lstm 2 4;
    att 0 1 2 3 4 7
  imdb_binary: >-
    concat 0; sum 0; max 1 2; concat 0 1 3; concat 1 2 3; max 3 4; lstm 0 2 3 5 6;
    att 1 3 4 5 7; att 0 2 3 6

# Networks of AutoAttend's space, by their pool of ops: each layer's stem and side source, then its addend, or its key and value.
macro:
  gcn2: gcn 0 zero; gcn 0 zero  # two GCN layers, as a baseline
text:
  # The best on SST in Guan et al. (2021).
  sst: &sst >-
    gru 0 conv1; identity 0 maxpool; conv1 0 maxpool conv1; conv1 1 maxpool conv1; identity 1 gru;
    conv3 5 conv1 maxpool; maxpool 1 conv3 conv1; maxpool 1 maxpool conv3; conv1 1 conv1;
    conv1 1 conv3 conv1; conv1 2 maxpool gru; maxpool 6 gru identity; maxpool 2 identity;
    conv1 0 identity; conv1 4 gru identity; maxpool 15 conv3 conv1; maxpool 10 conv1;
    conv1 14 conv3 maxpool; maxpool 18 conv1 conv3; gru 9 identity; conv1 16 conv1;
    identity 12 identity; gru 3 maxpool conv3; conv3 0 gru
  sst5: *sst
  bigru: gru 0 zero  # one bidirectional GRU, as a baseline
