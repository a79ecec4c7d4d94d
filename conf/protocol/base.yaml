name: auto  # auto: ten folds for the named graph datasets, and holdout for other data
ten_folds: crossfit  # the protocol that auto gives those datasets
# The architecture or baseline that a found network is tested against. auto: the model's own choice
control: auto
splits: null  # a file of fixed folds
repeats: 1    # holdout: how many seeds are trained and tested
