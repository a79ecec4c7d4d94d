"""The weights that a network starts from."""

from torch import nn


def initialise_for_relu(network: nn.Module) -> None:
    """As He et al. (2015) do. Under torch's default, biases drown what comes from far away."""
    for name, part in network.named_children():
        if isinstance(part, nn.Linear) and name != "classifier":
            nn.init.kaiming_normal_(part.weight)
            if part.bias is not None:
                nn.init.zeros_(part.bias)
        elif name != "virtual_node" and type(part).__module__.startswith(("lrgnn.", "torch.")):
            initialise_for_relu(part)  # A virtual node starts silent, and other ops as they choose.
