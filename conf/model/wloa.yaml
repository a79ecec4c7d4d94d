name: wloa
layers: 7  # The odd numbers of WL iterations up to this are tried.
