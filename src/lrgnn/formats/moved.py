"""The modules that a user's copy of a file in conf/ may name, with their present places."""

_MOVED = {
    "models.lrgnn.learner": "method.learner",
    "models.lrgnn.space": "method.space",
    "nn.merges": "method.merges",
    "nn.readouts": "method.readouts",
    "nn.aggregators": "method.aggregators",
    "nn.blocks": "method.blocks",
    "search.differentiable": "method.search",
    "search.halving": "searches.halving",
    "search.measured": "searches.measured",
    "search.policy_gradient": "searches.policy_gradient",
    "search.sampled": "searches.sampled",
    "methods.darts_pt": "searches.darts_pt",
    "methods.drnas": "searches.drnas",
    "search.evolution": "autoattend.evolution",
    "models.autoattend.learner": "autoattend.learner",
    "data.readers.texts": "applied.readers.texts",
    "models.baselines.pooling": "baselines.pooling",
    "models.baselines.pyg": "baselines.pyg",
    "models.baselines.stacks": "baselines.stacks",
    "models.baselines.transformer": "baselines.transformer",
    "models.baselines": "baselines.learner",
    "models.kernel": "applied.learners.kernel",
    "models.portfolio": "applied.learners.portfolio",
    "data.readers.edge_lists": "applied.readers.edge_lists",
    "data.readers.graphml": "applied.readers.graphml",
    "data.readers.molecules": "applied.readers.molecules",
    "data.readers.ogb": "applied.readers.ogb",
    "data.readers.pyg_datasets": "applied.readers.pyg_datasets",
}


def present_name(name: str) -> str:
    """Of a class or a function of lrgnn's, by any dotted name that it has had."""
    module, _, member = name.replace("lrgnn.learners.", "lrgnn.models.").rpartition(".")
    moved = _MOVED.get(module.removeprefix("lrgnn."))
    return f"lrgnn.{moved}.{member}" if moved else name
