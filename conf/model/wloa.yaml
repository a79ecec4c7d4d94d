name: wloa
_target_: lrgnn.models.kernel.AssignmentKernel
supports: [graph, layers]
layers: 7  # The odd numbers of WL iterations up to this are tried.
