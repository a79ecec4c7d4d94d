import copy

import numpy as np
import pytest
import torch
from support import TINY, command, findings, join, learner_of, random_graph_list

from lrgnn.data.batching import GraphStore
from lrgnn.search.alpha import Alpha

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
GRAPHS = join(random_graph_list(0))


def supernet_and_alpha():
    model = learner_of("ops=3", "aggregator=all")
    return model.supernet(GRAPHS.schema, 8, 0.0), Alpha(model.space)


def step(network, alpha, device, threshold):
    network, alpha = copy.deepcopy(network).to(device), copy.deepcopy(alpha).to(device)
    batch = GraphStore(GRAPHS, device).batch(np.arange(len(GRAPHS)))
    logits = network(batch, alpha.sample(0.5, threshold, np.random.default_rng(0)))
    loss = GRAPHS.task.loss(logits, batch.targets)
    leaves = [alpha.logits, *network.parameters()]
    return logits, *torch.autograd.grad(loss, leaves, materialize_grads=True)


@pytest.mark.parametrize("threshold", [0.0, 0.05])
def test_no_step_reads_a_value_back_from_the_device(threshold):
    # Tensors on the meta device have no values, so any attempt to read one raises.
    logits, *_ = step(*supernet_and_alpha(), "meta", threshold)
    assert (logits.device.type, logits.shape) == ("meta", (len(GRAPHS), 2))


@needs_cuda
@pytest.mark.parametrize("threshold", [0.0, 0.05])
def test_cuda_gives_the_values_and_gradients_of_the_cpu(threshold):
    parts = supernet_and_alpha()
    results = [step(*parts, device, threshold) for device in ("cuda", "cpu")]
    torch.testing.assert_close(*results, check_device=False, atol=1e-3, rtol=1e-3)


@needs_cuda
@pytest.mark.parametrize("recipe", [[], ["experiment=best"]])
def test_a_whole_run_on_cuda_is_repeatable(tmp_path, recipe):
    for name in "ab":
        done = command(
            *TINY, *recipe, "device=cuda", "deterministic=true", f"out='{tmp_path / name}'"
        )
        assert (done.returncode, done.stderr) == (0, "")
    assert findings(tmp_path / "a")[0]["device"] == "cuda"
    assert findings(tmp_path / "a") == findings(tmp_path / "b")
