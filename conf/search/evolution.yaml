name: evolution
_target_: lrgnn.search.evolution.Evolution
supports: [audit]
module: {_target_: lrgnn.SinglePathModule}
