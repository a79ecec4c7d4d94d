# Alpha has its options in this order, whichever of them are chosen.
defaults: [concat, lstm, att, sum, mean, max]
