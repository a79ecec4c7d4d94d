# Alpha has its options in this order, whichever of them are chosen.
defaults: [gmean, gmax, gsum, gsort, gatt, set2set, mema]
