name: halving
_target_: lrgnn.searches.halving.Halving
supports: [blocks]
mutations: 2
# Chosen to complement each other, by `python -m benchmarks.recipes choose`. Add one here or with
# +search.recipes.NAME={...}, and take one out with search.recipes.NAME=null.
recipes:
  deep_max: {depth: all, connections: dense, aggregator: maxpool, readout: gmax, head_layers: 1, encodings: false, hidden: 64, dropout: 0.0, optimizer: muon}
  wide_max: {depth: 2, connections: chain, aggregator: maxpool, readout: gmax, head_layers: 2, encodings: true, hidden: 128, dropout: 0.0, optimizer: muon}
  plain_gine: {depth: 4, connections: jumping, aggregator: gine, readout: gmax, head_layers: 2, encodings: false, hidden: 64, dropout: 0.0, optimizer: adamw}
  small_gine: {depth: 2, connections: chain, aggregator: gine, readout: gsum, head_layers: 3, encodings: true, hidden: 32, dropout: 0.0, optimizer: muon}
  small_gcn: {depth: 4, connections: jumping, aggregator: gcn, readout: gmean, head_layers: 1, encodings: false, hidden: 32, dropout: 0.0, optimizer: adamw}
  wide_gine: {depth: 4, connections: dense, aggregator: gine, readout: mema, head_layers: 3, encodings: true, hidden: 128, dropout: 0.0, optimizer: muon}
  mean_gine: {depth: 4, connections: jumping, aggregator: gine, readout: gmean, head_layers: 3, encodings: true, hidden: 64, dropout: 0.1, optimizer: muon}
  chain_gine: {depth: 4, connections: chain, aggregator: gine, readout: mema, head_layers: 1, encodings: true, hidden: 64, dropout: 0.0, optimizer: muon}
