# What block=modern chooses among.
defaults: [att, sum, max]
concat: false
lstm: false
mean: false
