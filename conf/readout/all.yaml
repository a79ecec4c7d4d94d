gmean: true
gmax: true
gsum: true
gsort: true
gatt: true
set2set: true
mema: true
