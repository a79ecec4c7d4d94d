# The keys of every model. The files in conf/block/ add those that go with a block.
layers: null        # of AutoAttend or a baseline
max_parameters: null  # each network gets the widest hidden size within so many parameters
lstm_width: 8       # for each direction; wide is the authors' (inputs x hidden) / 2
readout_norm: true  # batch norm after the readout; the authors have none
edge_features: null # null: all with block=modern, or else only named columns
bag_of_words: false # of nodes: scale each one's features to length 1
colours: 0          # of LRGNN: iterations of WL subtree features, embedded beside the readout
head_width: 1       # their width, as a multiple of the hidden size
head_activation: relu  # or gelu
readout_dropout: false  # train.dropout also applies to the readout's output
feed_forward: false # with block=modern: a wider layer after each aggregation
pool: macro         # AutoAttend's ops: macro, micro or text
sharing: full       # the context that parts AutoAttend's weights: full, source, target or none
window: 64          # for texts longer than this
stride: 32
distance: false     # measure the mean distance between a baseline's nodes

