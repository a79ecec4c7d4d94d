import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold
from support import join, random_graph_list, tu_files, write_files

from lrgnn.config.compose import configure
from lrgnn.core.errors import UserError
from lrgnn.data.datasets import load_dataset
from lrgnn.data.readers.generated import generate_rings
from lrgnn.data.splits import make_protocol, paper_splits


def toy_archive():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in tu_files().items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("LRGNN_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(self.server.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.body = [], toy_archive()
        url = f"dataset.url=http://127.0.0.1:{server.server_port}"
        server.dataset = configure("dataset=tu", "dataset.name=TOY", url).dataset
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_jobs_that_start_together_download_once(server):
    with ThreadPoolExecutor(4) as pool:
        sizes = [len(graphs) for graphs in pool.map(load_dataset, [server.dataset] * 4)]
    assert sizes == [40] * 4
    assert server.requests == ["/TOY.zip"]


def test_a_download_is_tried_again(server, monkeypatch):
    handler, hung_up = server.RequestHandlerClass, []
    answer = handler.do_GET
    monkeypatch.setattr(handler, "do_GET", lambda s: answer(s) if hung_up else hung_up.append(1))
    assert (len(load_dataset(server.dataset)), hung_up) == (40, [1])


def test_a_bad_download_does_not_stay_in_the_cache(server):
    server.body = b"<html>Please log in</html>"
    with pytest.raises(UserError, match="Could not download"):
        load_dataset(server.dataset)
    server.body = toy_archive()
    assert len(load_dataset(server.dataset)) == 40


def test_with_no_network_the_message_says_which_file_goes_where(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(UserError, match=rf"no connection.*{tmp_path}/cache/lrgnn/tu/TOY.zip"):
        load_dataset(server.dataset)


def test_the_data_folder_comes_before_a_download(server, tmp_path, monkeypatch):
    write_files(tmp_path / "tu", {"TOY.zip": toy_archive(), "MUTAG.zip": toy_archive()})
    monkeypatch.setenv("LRGNN_DATA", str(tmp_path))
    assert len(load_dataset(server.dataset)) == 40
    assert server.requests == []
    with pytest.raises(UserError, match="is not MUTAG"):
        load_dataset(configure("dataset=mutag").dataset)


@pytest.mark.parametrize(
    ("name", "features", "classes"),
    [
        ("nci1", 37, [2053, 2057]),
        ("nci109", 38, [2048, 2079]),
        ("dd", 82, [691, 487]),
        ("proteins", 3, [663, 450]),
        ("imdb_binary", 65, [500, 500]),
        ("mutag", 7, [63, 125]),
        ("enzymes", 3, [100] * 6),
    ],
)
def test_real_datasets_have_their_published_counts(real_data, name, features, classes):
    dataset = configure(f"dataset={name}").dataset
    if not (real_data / "tu" / f"{dataset.name}.zip").exists():
        pytest.skip(f"LRGNN_DATA has no {dataset.name}.zip")
    graphs = load_dataset(dataset)  # which checks graphs, nodes and edges
    assert (graphs.schema.nodes.width, np.bincount(graphs.targets).tolist()) == (features, classes)


def test_the_folds_are_the_authors():
    graphs = generate_rings()
    cutter = StratifiedKFold(10, shuffle=True, random_state=12345)
    parts = [set(test) for _, test in cutter.split(np.zeros(240), graphs.targets)]
    (protocol,) = make_protocol("paper", paper_splits(graphs))
    for index, split in protocol.splits.items():
        assert set(split.test) == parts[index]
        assert set(split.fold.validation) == parts[index - 1]
        assert set(split.fold.train) == set(range(240)) - parts[index] - parts[index - 1]
    assert set(protocol.search.train) == set().union(*parts[:8])
    assert set(protocol.search.validation) == parts[8]


def test_classes_too_small_for_the_folds_are_refused():
    graphs = join(random_graph_list(0, [3] * 30), (np.arange(30) < 9).astype(int))
    with pytest.raises(UserError, match="Class 1 of toy has 9"):
        paper_splits(graphs)
