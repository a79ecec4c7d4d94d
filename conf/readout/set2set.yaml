set2set: true
