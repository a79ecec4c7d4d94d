# What block=modern chooses among.
defaults: [gmean, gmax, gsum, mema]
gsort: false
gatt: false
set2set: false
