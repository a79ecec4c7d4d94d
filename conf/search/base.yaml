# The keys of every search. Those that are null here have their values in the files of the searches
# that read them. Pairs are [first, last].
hidden: ${dataset.search_hidden}
batch_size: ${dataset.batch_size}
dropout: 0.0
incumbents: false  # block=modern: a hand-made network that validates clearly better is adopted
folds: 3           # at most so many validation sets, where one has under 250 examples
max_parameters: null  # no larger network is returned
optimizer: null    # of the supernet's W; as train.optimizer
lr: null
weight_decay: null
alpha_lr: null     # at the first and the last epoch
alpha_weight_decay: null
warm_up: null      # the share of the epochs before alpha moves
temperature: null  # at the first and the last epoch
alternate: null    # or pass, as in the paper's Algorithm 2
threshold: null    # options with a lower sampled weight are not computed
patience: null     # the steps that W trains alone, at most, to beat a constant guess; 0: no wait
restarts: null     # how often a supernet that runs out of patience starts again
draws: null        # further candidates from each seed: its best draws from alpha
he_init: null      # the supernet's linear maps start as He et al. (2015) advise
momentum: null     # of Muon, in the supernet
min_steps: null    # an epoch of a supernet or a candidate has at least so many steps
shared_merges: true  # the cells of Repeat's supernet share the weights of their merges
steps: null        # policy, evolution: in an epoch of the supernet; null: one pass over the data
paths: 1           # policy, evolution: architectures trained on each batch
audit: 0           # policy, evolution: random architectures trained anew, for the rank correlation
mutation: null     # evolution: the probability that a decision is drawn again
finalists: 1       # evolution: how many of each seed's best are trained anew

