import copy
import subprocess
import time
from subprocess import PIPE
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from support import (
    PROGRAM,
    TINY,
    command,
    findings,
    join,
    learner_of,
    random_graph_list,
    run_here,
    soft_mixture,
)
from torch_geometric.data import Batch, Data

import lrgnn
from lrgnn import UserError
from lrgnn.core.runtime import device_slots
from lrgnn.data.batching import GraphStore
from lrgnn.method.alpha import Alpha
from lrgnn.train.store import Fit

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
GRAPHS = join(random_graph_list(0))


def supernet_and_alpha():
    model = learner_of("ops=3", "aggregator=all")
    return model.supernet(GRAPHS.schema, 8, 0.0), Alpha(model.space)


def step(network, alpha, device, threshold):
    network, alpha = copy.deepcopy(network).to(device), copy.deepcopy(alpha).to(device)
    batch = GraphStore(GRAPHS, device).batch(np.arange(len(GRAPHS)))
    logits = network(batch, soft_mixture(alpha, threshold))
    loss = GRAPHS.task.loss(logits, batch.targets)
    leaves = [alpha.logits, *network.parameters()]
    return logits, *torch.autograd.grad(loss, leaves, materialize_grads=True)


def test_the_supernet_reads_no_value_back_from_the_device():
    # Tensors on the meta device have no values, so any attempt to read one raises.
    network, alpha = supernet_and_alpha()
    half = torch.ones((), device="meta", requires_grad=True) / 2
    mixture = {name: dict.fromkeys(options, half) for name, options in alpha.options.items()}
    logits = network.to("meta")(GraphStore(GRAPHS, "meta").batch(np.arange(len(GRAPHS))), mixture)
    logits.sum().backward()
    assert (logits.device.type, logits.shape) == ("meta", (len(GRAPHS), 2))


@needs_cuda
def test_gradients_pass_through_an_lstm_in_evaluation():
    graphs = [Data(torch.rand(3, 2), torch.tensor([[0], [1]]), y=n % 2) for n in range(8)]
    network = lrgnn.build("random", graphs, ops=1, readout="set2set").cuda().eval()
    network(Batch.from_data_list(graphs)).sum().backward()
    assert network.network.head.weight.grad is not None


@needs_cuda
@pytest.mark.parametrize("threshold", [0.0, 0.05])
def test_cuda_gives_the_values_and_gradients_of_the_cpu(threshold):
    parts = supernet_and_alpha()
    results = [step(*parts, device, threshold) for device in ("cuda", "cpu")]
    torch.testing.assert_close(*results, check_device=False, atol=1e-3, rtol=1e-3)


@needs_cuda
@pytest.mark.parametrize(
    "recipe",
    [
        ["search.seeds=2", "readout=gmax"],
        ["experiment=best"],
        ["model=autoattend", "model.layers=2", "model.bag_of_words=true", "search=evolution"],
    ],
)
def test_a_killed_run_on_cuda_ends_like_one_left_alone(tmp_path, recipe):
    options = *TINY, *recipe, "device=cuda", "deterministic=true", "protocol=holdout", "cores=2"
    whole, killed = (
        subprocess.Popen([*PROGRAM, *options, f"out='{tmp_path / name}'"], stderr=PIPE, text=True)
        for name in "ab"
    )
    while killed.poll() is None and not list(tmp_path.glob("b/state/search/seed*.json")):
        time.sleep(0.05)
    killed.kill()
    assert killed.wait() != 0
    done = command(*options, f"out='{tmp_path / 'b'}'")
    assert (done.returncode, done.stderr, whole.communicate()[1]) == (0, "", "")
    assert findings(tmp_path / "a")[0]["device"] == "cuda"
    assert findings(tmp_path / "a") == findings(tmp_path / "b")


@pytest.mark.parametrize(
    ("gigabytes", "cores", "places"),
    [
        ([80], 16, [0] * 10),
        ([8, 12], 16, [0, 1, 0, 1, 1]),
        ([80, 80], 3, [0, 1, 0]),
        ([2], 8, [0]),
        ([7.8], 8, [0, 0]),
    ],
)
def test_jobs_are_spread_over_the_gpus_by_their_memory(monkeypatch, gigabytes, cores, places):
    cards = [SimpleNamespace(total_memory=each * 2**30) for each in gigabytes]
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(cards))
    monkeypatch.setattr(torch.cuda, "get_device_properties", cards.__getitem__)
    assert device_slots("cuda", cores) == [f"cuda:{number}" for number in places]
    firsts = {device_slots("cuda", 1, job)[0] for job in range(4)}
    assert len(firsts) == torch.cuda.device_count()  # The jobs of a sweep spread over them.


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 9 bytes"),
    ],
)
def test_running_out_of_memory_names_the_keys_to_lower(tmp_path, monkeypatch, error):
    def exhaust(*_):
        raise error

    monkeypatch.setattr(Fit, "run", exhaust)
    with pytest.raises(UserError, match=r"out of memory.*cores=1.*dataset\.batch_size"):
        run_here(tmp_path, "model=gin")


@pytest.mark.skipif(torch.backends.mps.is_available(), reason="there is an MPS device")
def test_a_missing_device_is_named(tmp_path):
    with pytest.raises(UserError, match="finds no MPS device"):
        run_here(tmp_path, "device=mps")
