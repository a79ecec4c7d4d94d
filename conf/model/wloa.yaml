name: wloa
_target_: lrgnn.applied.learners.kernel.AssignmentKernel
supports: [graph, layers]
layers: 7  # The odd numbers of WL iterations up to this are tried.
