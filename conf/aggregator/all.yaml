# Alpha has its options in this order, whichever of them are chosen.
defaults: [gcn, gin, sage, gat]
