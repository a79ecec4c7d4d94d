"""LRGNN (Wei et al., 2023). Read it in this order, which is that of the paper's Section 3.

space.py          The decisions of a cell, and the variants Full, Repeat and Diverse (Figure 3).
supernet.py       The network (Algorithm 1), whose gates on the connections are Equation 2.
mixed_op.py       A decision as the weighted sum of its candidates (Equation 3).
blocks.py         One node of a cell: a merge, and then an aggregation (Equation 4).
merges.py         The candidate merges. lstm.py scores the inputs for one of them.
aggregators.py    The candidate aggregators.
readouts.py       The candidate readouts.
alpha.py          The architecture weights and their Gumbel-softmax relaxation (Equation 1).
search.py         W and alpha learn in turn, and an architecture is derived (Algorithm 2).
schedule.py       When that search waits, starts again and cools.

The other files connect the method to the rest of lrgnn. learner.py builds its networks for a run,
and ops.py its ops. architectures.py and genotypes.py read saved and published networks.
outside_ops.py fits in ops of your own, and op_checks.py tries them before a run.

To add a merge, subclass `Merge` in merges.py and define `combine`. Then name the class in a new
file in conf/merge/, as sum.yaml does, and search it with 'merge=[sum,NAME]'. To export a network
that has it, also add its plain form to `Merge` in predict/plain.py.
"""
