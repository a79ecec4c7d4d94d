concat: true
lstm: true
att: true
sum: true
mean: true
max: true
