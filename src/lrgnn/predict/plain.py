"""A network found by LRGNN (Wei et al., 2023). It needs only torch, PyG and safetensors.

    network = load()
    outputs = network(batch)  # [graphs, len(OUTPUTS)]: logits, or values in the targets' units

`batch` is a PyG Batch or Data. For torch.export, give a dict of its tensors with `batch` and `ptr`.
This file is the same for every network. The architecture is `DESIGN`, which is stored with the
weights. `DESIGN["columns"]` names the features: numbers are the float columns of x and edge_attr,
in that order. Categories are integer columns, of the same fields or, beside numbers, of
node_labels and edge_labels.
"""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch_geometric.nn import GATConv, aggr

WEIGHTS = Path(__file__).with_name("weights.safetensors")
DESIGN = json.loads(safe_open(WEIGHTS, "pt").metadata()["design"]) if WEIGHTS.exists() else {}
OUTPUTS = tuple(DESIGN.get("outputs", ()))
Design = Mapping[str, Any]


def load() -> nn.Module:
    weights, network = load_file(WEIGHTS), Model(DESIGN)
    network.load_state_dict(weights)
    return network.eval()


def category(text: str) -> int:
    """The integer that stands for a category."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=6).digest())


class Graph(NamedTuple):
    """A batch of graphs. An entry is an edge in one direction, or the self-loop of a node."""

    x: Tensor  # [nodes, features]
    codes: Tensor  # [nodes, kinds of label]: the places of the ones in x
    batch: Tensor  # [nodes]: each node's graph
    sizes: Tensor  # [graphs]
    source: Tensor  # [entries], sorted by target and then by source
    target: Tensor
    degrees: Tensor  # [nodes], with the self-loop
    gcn_weights: Tensor  # [entries]
    listed: Tensor  # [entries]: whether the input had that edge that way round
    edge_x: Tensor | None  # [entries, features]


class Model(nn.Module):
    """It encodes the input, and averages the networks' outputs."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.design = design
        self.members = nn.ModuleList(Network({**design, **each}) for each in design["members"])
        known = design.get("colours", {}).get("width", 0)
        self.known_colours = nn.Buffer(torch.zeros(known, dtype=torch.int64))

    def forward(self, graphs: Any) -> Tensor:
        fields = dict(graphs) if isinstance(graphs, Mapping) else graphs.to_dict()
        if "batch" not in fields:  # one graph
            fields["batch"] = fields["edge_index"].new_zeros(graphs.num_nodes)
            fields["ptr"] = fields["batch"].new_tensor([0, graphs.num_nodes])
        for name, labels_name, ranges, attributes in self.design.get("one_hot", ()):
            fields |= labels_from_one_hot(fields.get(name), name, labels_name, ranges, attributes)
        g = read_graph(fields, self.design)
        features = computed_features(g, fields, self.design, self.known_colours)
        outputs = torch.stack([member(g, features) for member in self.members]).mean(dim=0)
        scales, shifts = (outputs.new_tensor(self.design[key]) for key in ("scales", "shifts"))
        return outputs * scales + shifts


class Network(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        hidden, width, self.design = design["hidden"], design["node_width"], design
        first = nn.Sequential(nn.Linear(width, hidden))
        self.preprocess = first if design["modern"] else mlp(width, hidden, nn.ReLU())
        if design["edges"]:
            self.embed_edges = nn.Linear(design["edge_width"], hidden, bias=False)
        self.cells = nn.ModuleList(
            nn.ModuleDict({str(node["index"]): Block(node, design) for node in cell})
            for cell in design["cells"]
        )
        if design["readout"]:  # or else it gives a row for each node
            self.readout = Readout(design["readout"], hidden)
            self.readout_norm = nn.BatchNorm1d(hidden) if design["readout_norm"] else nn.Identity()
        if "colours" in design:
            self.colours_embed = nn.Embedding(design["colours"]["width"] + 1, hidden)
            self.colours_norm = nn.BatchNorm1d(hidden)
        if "fields" in design:
            self.columns_linear = nn.Linear(design["fields"]["width"], hidden)
        wide = hidden * design["head_width"]
        self.head = nn.Linear(hidden * (1 + ("colours" in design) + ("fields" in design)), wide)
        self.deeper = nn.ModuleList(nn.Linear(wide, wide) for _ in range(design["deeper"]))
        self.classifier = nn.Linear(wide, len(design["outputs"]))

    def forward(self, g: Graph, features: Mapping[str, Tensor]) -> Tensor:
        walks = [features["walks"] * self.design["encodings"]] if "walks" in features else []
        x = self.preprocess(torch.cat([g.x, *walks], dim=1))
        if g.edge_x is not None:
            g = g._replace(edge_x=self.embed_edges(g.edge_x) * is_link(g))
        for cell, blocks in zip(self.design["cells"], self.cells, strict=True):
            states = {0: x}
            for node, block in zip(cell, blocks.children(), strict=True):
                x = states[node["index"]] = block({n: states[n] for n in node["sources"]}, g)
        sides = {"readout": self.readout_norm(self.readout(x, g)) if self.design["readout"] else x}
        for name, feature in features.items():
            if name == "colours":
                bag = pool(self.colours_embed(feature).sum(1), g) / g.sizes.sqrt()[:, None]
                sides[name] = self.colours_norm(bag)
            elif name == "columns":
                sides[name] = self.columns_linear(feature)
        x = torch.cat(list(sides.values()), dim=1)
        if self.design["readout_dropout"] or len(sides) > 1:
            x = functional.dropout(x, self.design["dropout"], self.training)
        activate = getattr(functional, self.design["head_activation"])
        for layer in self.head, *self.deeper:
            x = functional.dropout(activate(layer(x)), self.design["dropout"], self.training)
        return self.classifier(x)


class Block(nn.Module):
    """A node of a cell: a merge, then an aggregation or, in the last node, an MLP."""

    def __init__(self, node: Design, design: Design) -> None:
        super().__init__()
        hidden, self.design, self.is_last = design["hidden"], design, "aggregator" not in node
        self.merge, self.dropout = Merge(node, design), nn.Dropout(design["dropout"])
        if self.is_last:
            last = normed(hidden, hidden) if design["modern"] else mlp(hidden, hidden, nn.ReLU())
            self.postprocess = last
            return
        self.aggregator = Aggregator(node["aggregator"], design)
        self.norm, self.activation = (  # Each is a class of torch.nn, and whether it takes a size.
            getattr(nn, name)(*([hidden] if sized else [])) for name, sized in node["pointwise"]
        )
        if design["virtual_node"]:
            self.virtual_node = normed(hidden, hidden, nn.Linear(hidden, hidden))
        if design["feed_forward"]:
            self.feed_forward = normed(hidden, 2 * hidden, nn.Linear(2 * hidden, hidden))

    def forward(self, inputs: Mapping[int, Tensor], g: Graph) -> Tensor:
        x = self.merge(inputs, g)
        if self.is_last:
            return self.postprocess(x)
        if not self.design["modern"]:
            return self.dropout(self.norm(self.activation(self.aggregator(x, g))))
        residual = inputs[max(inputs)] if inputs else torch.zeros_like(x)
        if self.design["virtual_node"]:
            x = x + self.virtual_node(pool(x, g) / g.sizes[:, None])[g.batch]
        if self.aggregator.kind == "maxpool":
            residual = self.aggregator.largest(residual, g)
        x = residual + self.dropout(self.activation(self.norm(self.aggregator(x, g))))
        return x + self.dropout(self.feed_forward(x)) if self.design["feed_forward"] else x


class Merge(nn.Module):
    """`inputs` has the states of the earlier nodes that are ON. The others count as zeros."""

    def __init__(self, node: Design, design: Design) -> None:
        super().__init__()
        self.kind, self.slots, self.hidden = node["merge"], node["index"], design["hidden"]
        self.is_bare, hidden = design["modern"] and self.kind != "concat", self.hidden
        if not self.is_bare:
            self.linear = nn.Linear(hidden * (self.slots if self.kind == "concat" else 1), hidden)
        if self.kind == "att":
            self.scorer: Any = nn.Parameter(torch.zeros(hidden))
        elif self.kind == "lstm" and self.slots > 1:
            width = design["lstm_width"] or self.slots * hidden // 2
            shapes = {"input_weight": [8 * width, hidden], "state_weight": [2, 4 * width, width]}
            shapes |= {"bias": [2, 4 * width, 1], "score_weight": [2, width]}
            self.scorer = nn.ParameterDict({k: 0.1 * torch.randn(v) for k, v in shapes.items()})

    def forward(self, inputs: Mapping[int, Tensor], g: Graph) -> Tensor:
        zeros = g.x.new_zeros(g.x.shape[0], self.hidden)
        x = torch.stack([inputs.get(slot, zeros) for slot in range(self.slots)])
        if self.kind == "concat":
            x = torch.cat(x.unbind(), dim=1)
        elif self.kind in ("att", "lstm") and self.slots > 1:
            scores = x @ self.scorer if self.kind == "att" else self.lstm_scores(x)
            x = (scores.softmax(dim=0)[..., None] * x).sum(dim=0)
        else:
            x = x.amax(0) if self.kind == "max" else x.mean(0) if self.kind == "mean" else x.sum(0)
        return x if self.is_bare else self.linear(x.relu()).relu()

    def lstm_scores(self, x: Tensor) -> Tensor:
        """A bidirectional LSTM over the inputs gives each a score."""
        lstm, scores = self.scorer, [x.new_zeros(())] * self.slots
        for way, slots in enumerate([range(self.slots), range(self.slots)[::-1]]):
            state = cell = x.new_zeros(x.shape[1], lstm["score_weight"].shape[1])
            for slot in slots:
                gates = x[slot] @ lstm["input_weight"].chunk(2)[way].T + lstm["bias"][way].T
                gates = gates + state @ lstm["state_weight"][way].T
                enter, forget, leave, new = gates.chunk(4, dim=1)
                cell = forget.sigmoid() * cell + enter.sigmoid() * new.tanh()
                state = leave.sigmoid() * cell.tanh()
                scores[slot] = scores[slot] + state @ lstm["score_weight"][way]
        return torch.stack(scores)


class Aggregator(nn.Module):
    """One round of message passing. Each kind is the method of its name."""

    def __init__(self, kind: str, design: Design) -> None:
        super().__init__()
        self.kind, self.design, hidden = kind, design, design["hidden"]
        if kind in ("gcn", "maxpool"):
            self.linear = nn.Linear(hidden, hidden)
        elif kind in ("gin", "gine"):
            self.mlp = mlp(hidden, hidden)
            self.eps: Any = nn.Parameter(torch.zeros(1)) if kind == "gine" else None
        elif kind == "sage":
            self.neighbours, self.root = nn.Linear(hidden, hidden), nn.Linear(hidden, hidden, False)
        elif kind == "gat":
            self.conv = GATConv(hidden, hidden // 4, heads=4)  # It only holds the weights.
        elif kind == "gatedgcn":
            self.own, self.hearing = nn.Linear(hidden, hidden), nn.Linear(hidden, hidden)
            self.sending = nn.Linear(hidden, 2 * hidden)

    def forward(self, x: Tensor, g: Graph) -> Tensor:
        return getattr(self, self.kind)(x, g)

    def gcn(self, x: Tensor, g: Graph) -> Tensor:
        return self.linear(receive(messages(x, g) * g.gcn_weights[:, None], g))

    def gin(self, x: Tensor, g: Graph) -> Tensor:
        return self.mlp(receive(messages(x, g), g))

    def gine(self, x: Tensor, g: Graph) -> Tensor:
        return self.mlp(receive(messages(x, g).relu() * is_link(g), g) + (1 + self.eps) * x)

    def sage(self, x: Tensor, g: Graph) -> Tensor:
        mean = (receive(messages(x, g), g) - x) / (g.degrees - 1).clamp(min=1)[:, None]
        return functional.normalize(self.neighbours(mean) + self.root(x))

    def gat(self, x: Tensor, g: Graph) -> Tensor:
        conv, x = self.conv, self.conv.lin(x).unflatten(1, (4, -1))
        scores = (x * conv.att_src).sum(2)[g.source] + (x * conv.att_dst).sum(2)[g.target]
        shares = softmax(functional.leaky_relu(scores, 0.2), g.target, x.shape[0])
        sent = with_edges(x.flatten(1)[g.source], g).unflatten(1, x.shape[1:])
        return receive((shares[..., None] * sent).flatten(1), g) + conv.bias

    def gatedgcn(self, x: Tensor, g: Graph) -> Tensor:
        sides, sent = self.sending(x)[g.source].chunk(2, dim=1)
        gates = with_edges(self.hearing(x)[g.target] + sides, g).sigmoid() * is_link(g)
        return self.own(x) + receive(gates * sent, g) / (receive(gates, g) + 1e-6)

    def maxpool(self, x: Tensor, g: Graph) -> Tensor:
        return self.linear(self.largest(x, g))

    def largest(self, x: Tensor, g: Graph) -> Tensor:
        sent = with_edges(x[g.source], g) if self.design["maxpool_sees_edges"] else x[g.source]
        return segment_max(sent, g.target, x.shape[0])


class Readout(nn.Module):
    """From nodes to graphs. Each kind is the method of its name."""

    def __init__(self, kind: str, hidden: int) -> None:
        super().__init__()
        self.kind = kind
        if width := {"mema": 2, "set2set": 2, "gsort": 6}.get(kind):
            self.linear = nn.Linear(width * hidden, hidden)
        if kind == "gsort":
            self.convolution = nn.Conv1d(hidden, hidden, 5)
        elif kind == "gatt":  # PyG's modules only hold the weights.
            self.pool: Any = aggr.AttentionalAggregation(nn.Linear(hidden, 1))
        elif kind == "set2set":
            self.pool = aggr.Set2Set(hidden, 2)

    def forward(self, x: Tensor, g: Graph) -> Tensor:
        return getattr(self, self.kind)(x, g)

    def gsum(self, x: Tensor, g: Graph) -> Tensor:
        return pool(x, g)

    def gmean(self, x: Tensor, g: Graph) -> Tensor:
        return pool(x, g) / g.sizes[:, None]

    def gmax(self, x: Tensor, g: Graph) -> Tensor:
        return segment_max(x, g.batch, g.sizes.shape[0])

    def mema(self, x: Tensor, g: Graph) -> Tensor:
        return self.linear(torch.cat([self.gmean(x, g), self.gmax(x, g)], dim=1))

    def gatt(self, x: Tensor, g: Graph) -> Tensor:
        return pool(softmax(self.pool.gate_nn(x), g.batch, g.sizes.shape[0]) * x, g)

    def set2set(self, x: Tensor, g: Graph) -> Tensor:
        lstm, query = self.pool.lstm, x.new_zeros(g.sizes.shape[0], x.shape[1])
        cell, found = query, torch.cat([query, query], dim=1)
        for _ in range(2):
            gates = functional.linear(found, lstm.weight_ih_l0, lstm.bias_ih_l0)
            gates = gates + functional.linear(query, lstm.weight_hh_l0, lstm.bias_hh_l0)
            enter, forget, new, leave = gates.chunk(4, dim=1)
            cell = forget.sigmoid() * cell + enter.sigmoid() * new.tanh()
            query = leave.sigmoid() * cell.tanh()
            shares = softmax((x * query[g.batch]).sum(1, keepdim=True), g.batch, g.sizes.shape[0])
            found = torch.cat([query, pool(shares * x, g)], dim=1)
        return self.linear(found)

    def gsort(self, x: Tensor, g: Graph) -> Tensor:
        """The top ten nodes by the last channel. The sum of the channels breaks ties."""
        order, ranks = x.sum(1).argsort(descending=True), torch.arange(10, device=x.device)
        order = order[x[order, -1].argsort(descending=True, stable=True)]
        order, is_there = order[g.batch[order].argsort(stable=True)], ranks < g.sizes[:, None]
        places = ((g.sizes.cumsum(0) - g.sizes)[:, None] + ranks) * is_there
        windows = (x[order[places]] * is_there[..., None]).unfold(1, 5, 1).flatten(2)
        kernel = self.convolution.weight.flatten(1), self.convolution.bias
        return self.linear(functional.elu(functional.linear(windows, *kernel)).mT.flatten(1))


def mlp(features: int, hidden: int, *more: nn.Module) -> nn.Sequential:
    return nn.Sequential(nn.Linear(features, hidden), nn.ReLU(), nn.Linear(hidden, hidden), *more)


def normed(hidden: int, width: int, *more: nn.Module) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm1d(hidden), nn.Linear(hidden, width), nn.ReLU(), *more)


def is_link(g: Graph) -> Tensor:
    return (g.source != g.target)[:, None]


def with_edges(entries: Tensor, g: Graph) -> Tensor:
    return entries if g.edge_x is None else entries + g.edge_x


def messages(x: Tensor, g: Graph) -> Tensor:
    sent = x[g.source]
    return sent if g.edge_x is None else (sent + g.edge_x).relu().where(is_link(g), sent)


def receive(sent: Tensor, g: Graph) -> Tensor:
    return sent.new_zeros(g.x.shape[0], sent.shape[1]).index_add(0, g.target, sent)


def pool(x: Tensor, g: Graph) -> Tensor:
    return x.new_zeros(g.sizes.shape[0], x.shape[1]).index_add(0, g.batch, x)


def segment_max(x: Tensor, segments: Tensor, count: int) -> Tensor:
    """From [rows, width] to [count, width]. PyG's `scatter` warns on CUDA without torch-scatter."""
    places, largest = segments.unsqueeze(1).expand_as(x), x.new_zeros(count, x.shape[1])
    return largest.scatter_reduce_(0, places, x, "amax", include_self=False)


def softmax(scores: Tensor, segments: Tensor, count: int) -> Tensor:
    powers = (scores - segment_max(scores.detach(), segments, count)[segments]).exp()
    totals = powers.new_zeros(count, powers.shape[1]).index_add(0, segments, powers)
    return powers / totals[segments]


def computed_features(g: Graph, fields: Design, design: Design, known: Tensor) -> dict[str, Tensor]:
    """What a network is given beside the graph, by name. `known` has the WL colours."""
    features = {}
    if own := design.get("fields"):  # They describe a whole graph.
        values = torch.stack([fields[name].flatten() for name in own["names"]], dim=1)
        features["columns"] = encode(values[:, :0].long(), values, own["encoding"])[0]
    if colours := design.get("colours"):
        flags = g.x[:, [place - len(design["nodes"]["means"]) for place in colours["flags"]]] == 1
        codes, edges = torch.cat([g.codes, flags.long()], dim=1), torch.stack([g.source, g.target])
        counted = counted_colours(codes, edges, g.batch, colours["iterations"])
        features["colours"] = look_up(known, counted)
    if walks := design.get("walks"):
        means, scales = g.x.new_tensor(walks["means"]), g.x.new_tensor(walks["scales"])
        features["walks"] = (random_walk_encoding(g, walks) - means) / scales
    return features


def random_walk_encoding(g: Graph, walks: Design) -> Tensor:
    """The probability that a walk is back after 1, 2, ... steps, from two halves that meet."""
    nodes, firsts = g.x.shape[0], g.degrees.cumsum(0) - g.degrees
    degrees = (g.degrees - 1).clamp(min=1).to(torch.float if g.x.is_mps else torch.double)
    start = at = torch.arange(nodes, device=g.x.device)  # of each half that is followed
    chance, steps = torch.ones_like(degrees), list[Tensor]()

    def met(starts: Tensor, places: Tensor, products: Tensor) -> Tensor:
        return degrees * torch.zeros_like(degrees).index_add(0, starts, products / degrees[places])

    while len(steps) < len(walks["means"]):
        is_hub = degrees[at] > walks["hub"] * degrees[start]
        kept = ((chance >= walks["faintest"] * degrees[at]) & ~is_hub).nonzero().flatten()
        start, at, chance = start[kept], at[kept], chance[kept]
        counts = g.degrees[at]
        half = torch.repeat_interleave(counts)  # Each goes on along every entry of its node.
        entry = (firsts[at] - counts.cumsum(0) + counts)[half] + torch.ones_like(half).cumsum(0) - 1
        stays = g.source[entry] == at[half]
        keys, places = (start[half] * nodes + g.source[entry]).unique(return_inverse=True)
        onward = (chance / degrees[at])[half] * ~stays
        far = chance.new_zeros(keys.shape[0]).index_add(0, places, onward)
        steps.append(met(start[half], at[half], chance[half] * far[places] * stays))
        start, at, chance = keys // nodes, keys % nodes, far
        steps.append(met(start, at, chance * chance))
    return torch.stack(steps[: len(walks["means"])], dim=1).float()


def counted_colours(
    codes: Tensor, edge_index: Tensor, graph_of_node: Tensor, iterations: int, counted: bool = True
) -> Tensor:
    """[nodes, iterations + 1] hashes, the same for a graph whatever others come with it."""
    colours = torch.zeros_like(graph_of_node)
    for column in codes.t():
        colours = mix(colours + column)
    (sources, targets), rounds = edge_index, []
    for _ in range(iterations + 1):
        keys, order = (colours + graph_of_node).sort()
        ranks = torch.arange(keys.shape[0], device=keys.device) - torch.searchsorted(keys, keys)
        rounds.append(colours + counted * torch.empty_like(ranks).scatter_(0, order, ranks))
        # A sum of hashes stands for the multiset of the neighbours' colours.
        colours = mix(colours.index_add(0, targets, mix(colours)[sources]))
    return torch.stack(rounds, dim=1)


def mix(numbers: Tensor) -> Tensor:
    """A hash of each."""
    for odd in 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D:
        numbers = (numbers + 1) * odd
        numbers = numbers ^ ((numbers >> 32) & 0xFFFFFFFF)
    return numbers


def look_up(known: Tensor, counted: Tensor) -> Tensor:
    """Each one's place in `known`, which ascends. Unknown ones come after the last."""
    places = torch.searchsorted(known, counted.contiguous())
    found = torch.cat([known, known.new_zeros(1)])[places] == counted
    return places.where(found, known.shape[0])


def labels_from_one_hot(
    given: Tensor | None, name: str, labels_name: str, ranges: list[list[int]], attributes: int
) -> dict[str, Tensor]:
    """PyG's TUDataset has the attributes, and then each label one-hot over its whole range."""
    widths = [last - first + 1 for first, last in ranges]
    if given is None or not given.is_floating_point():
        return {}
    if given.shape[1:] != (attributes + sum(widths),):
        return {}
    values, *blocks = given.split([attributes, *widths], dim=1)
    labels = [first + block.argmax(1) for block, (first, _) in zip(blocks, ranges, strict=True)]
    return {name: values, labels_name: torch.stack(labels, dim=1)}


def read_graph(fields: Mapping[str, Any], schema: Mapping[str, Any]) -> Graph:
    """`fields` are those of a PyG Batch, and `schema` says how training encoded them."""
    batch, ptr, edges = fields["batch"], fields["ptr"], schema["edges"]
    nodes, weighting = batch.shape[0], schema["weights"]
    directed, weighs = schema["directed"], weighting == "adjacency and feature"
    wanted = (0, 0)
    if edges:
        wanted = len(edges["vocabularies"]) - directed, len(edges["means"]) - weighs
    labels, values = _columns(fields, "edge_attr", "edge_labels", fields["edge_index"][0], wanted)
    _, weight = _columns(fields, "edge_weight", "", labels, (0, int(bool(weighting))))
    weights = list(weight.T)
    described = [*weights, *labels.T, *values.T]
    links = fields["edge_index"]
    source, target, origin, listed = _entries(links, nodes, described, schema["parallel"])
    count = torch.ones_like(links[0])
    parts = [count, weights[0] if weights else 0 * count, *labels.T, *values.T]
    exact = torch.float if batch.device.type == "mps" else torch.double
    of_loops = torch.stack([column.to(exact) for column in parts], dim=1)
    of_loops = of_loops.where((links[0] == links[1])[:, None], 0)[:, : schema["loops"]]
    loops = of_loops.new_zeros(nodes, schema["loops"]).index_add(0, links[0], of_loops)
    ones, mirrored = torch.ones_like(source), source.argsort(stable=True)
    degrees = torch.zeros_like(batch).index_add(0, target, ones)
    labels, values = (functional.pad(each, (0, 0, 0, 1))[origin] for each in (labels, values))
    strengths = ones.float()
    if weighting:  # A self-loop, and an edge without one, have their graph's mean weight.
        weight = torch.cat([weights[0], weights[0].new_zeros(1)]).float()[origin]
        values = torch.cat([values, weight[:, None]], dim=1) if weighs else values
        known = ((source != target) & ~(weight + weight[mirrored]).isnan()).float()
        size, owner = weight.nan_to_num().abs(), batch[target]
        strengths, zeros = (size + size[mirrored]) * known, strengths.new_zeros(ptr.shape[0])
        total, count = zeros.index_add(0, owner, strengths), zeros.index_add(0, owner, known)
        mean = total / count.clamp(min=1)
        strengths = strengths + (1 - known) * mean.where(mean > 0, 1)[owner]
    if directed:  # 0 is along the edge, 1 against it, and 2 both.
        direction = torch.where(listed == listed[mirrored], 2, (~listed).long())
        labels = torch.cat([labels, direction[:, None]], dim=1)
    scales = strengths.new_zeros(nodes).index_add(0, target, strengths).rsqrt()
    own = schema["nodes"]
    wanted = len(own["vocabularies"]) - own["degrees"], len(own["means"]) - schema["loops"]
    node_labels, node_values = _columns(fields, "x", "node_labels", batch, wanted)
    node_values = torch.cat([node_values, loops], dim=1)
    return Graph(
        *encode(degrees[:, None] - 1 if own["degrees"] else node_labels, node_values, own),
        *(batch, ptr.diff(), source, target, degrees),
        *(strengths * scales[source] * scales[target], listed),
        encode(labels, values, edges)[0] if edges else None,
    )


def encode(labels: Tensor, values: Tensor, encoding: Mapping[str, Any]) -> tuple[Tensor, Tensor]:
    """One-hot labels, flags for missing values, and standardised values; and the ones' places."""
    parts, codes, first = [], [labels[:, :0]], 0
    for column, vocabulary in zip(labels.T, encoding["vocabularies"], strict=True):
        known = labels.new_tensor(vocabulary)
        if encoding["degrees"]:  # An unseen degree counts as the nearest one.
            column = known[(column[:, None] - known).abs().argmin(dim=1)]
        parts.append(is_it := (column[:, None] == known).float())
        unseen = sum(map(len, encoding["vocabularies"]))
        codes.append(torch.where(is_it.any(1), first + is_it.argmax(1), unseen)[:, None])
        first += len(vocabulary)
    values = values if values.device.type == "mps" else values.double()
    parts.append(values[:, list(encoding["gaps"])].isnan().float())
    if encoding["limits"]:  # far outside the range of the training data
        values = values.clamp(*map(values.new_tensor, encoding["limits"]))
    values = (values - values.new_tensor(encoding["means"])) / values.new_tensor(encoding["scales"])
    return torch.cat([*parts, values.float().nan_to_num()], dim=1), torch.cat(codes, dim=1)


def _columns(
    fields: Mapping[str, Any], name: str, labels_name: str, like: Tensor, wanted: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """Integers are labels and floats are values. A model of both has labels in `labels_name`."""
    found: list[Any] = []
    given = fields.get(labels_name, fields.get(name)), fields.get(name)
    for part, count, is_float in zip(given, wanted, (False, True), strict=True):
        if not count or (part is None and like.shape[0] == 0):  # Graphs may have no edges.
            part = like.new_zeros(like.shape[0], count, dtype=torch.float if is_float else None)
        part = part[:, None] if part is not None and part.dim() == 1 else part
        if part is None or part.is_floating_point() != is_float or part.shape[1] != count:
            needs = f"{name} needs {wanted[0]} integer and {wanted[1]} float columns"
            raise ValueError(f"{needs}, or the one-hot columns that the network was trained on.")
        found.append(part)
    return found[0].long(), found[1]


def _entries(
    edge_index: Tensor, nodes: int, features: list[Tensor], parallel: bool
) -> tuple[Tensor, ...]:
    """The entries of A + I, with the edge behind each. Unless `parallel`, the largest counts."""
    order, loops = (torch.arange(n, device=edge_index.device) for n in (edge_index.shape[1], nodes))
    for column in reversed(features):
        order = order[column[order].argsort(descending=True, stable=True)]
    forward, places = (edge_index[1, order] * nodes + edge_index[0, order]).sort(stable=True)
    order, (source, target) = order[places], edge_index[:, order[places]]
    ranks = torch.ones_like(order).cumsum(0) - 1 - torch.searchsorted(forward, forward)
    ranks = torch.cat([0 * loops, *[ranks * parallel * (source != target)] * 2])  # among parallels
    keys, most = torch.cat([loops * (nodes + 1), forward, source * nodes + target]), ranks.max() + 1
    keys, places = (keys * most + ranks).sort(stable=True)
    kept = torch.cat([torch.ones_like(keys[:1]), keys.diff()]).nonzero().flatten()
    keys, places = keys[kept] // most, places[kept]
    origins = torch.cat([torch.full_like(loops, -1), order, order])
    listed = (places >= nodes) & (places < nodes + order.shape[0])
    return keys % nodes, keys // nodes, origins[places], listed
