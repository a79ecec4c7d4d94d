import zipfile

import pytest
from support import tu_files, whole_batch, write_files

from lrgnn.core.errors import UserError
from lrgnn.data.edges import restricted
from lrgnn.data.readers import streams
from lrgnn.data.readers.tu import read_tu


def test_counts_and_classes(tmp_path):
    graphs = read_tu(write_files(tmp_path, tu_files()))
    # Ten graphs each of 3, 4, 5 and 6 nodes; the 20 paths lack one edge each.
    assert (graphs.name, len(graphs), graphs.nodes, graphs.edges) == ("TOY", 40, 180, 160)
    assert (graphs.task.classes, graphs.schema.nodes.width, graphs.notes) == (("-1", "1"), 3, ())


@pytest.mark.parametrize(
    "save",
    [
        str.rstrip,
        lambda text: text + "\n\n",
        lambda text: "\n" + text.replace("\n", "\n  \n", 3),
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(", ", ",").replace("\n", " \n"),
        lambda text: text.replace("\n", ".0\n"),
        lambda text: text.replace(", ", "\t"),
        lambda text: text.replace(", ", " "),
        lambda text: text.replace(", ", ";").replace("\n", ";\n"),
    ],
)
def test_the_way_a_file_was_saved_changes_nothing(tmp_path, save):
    clean = read_tu(write_files(tmp_path / "clean", tu_files()))
    saved = write_files(tmp_path / "saved", {name: save(t) for name, t in tu_files().items()})
    assert read_tu(saved).fingerprint() == clean.fingerprint()


def test_an_archive_reads_like_a_folder_and_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "any name.zip", "w") as archive:
        for name, text in tu_files().items():
            archive.writestr(f"../TOY//{name}", text)
            archive.writestr(f"__MACOSX/._{name}", b"\0\5")
    graphs = read_tu(tmp_path / "any name.zip")
    assert [path.name for path in tmp_path.iterdir()] == ["any name.zip"]
    assert graphs.fingerprint() == read_tu(write_files(tmp_path / "a", tu_files())).fingerprint()


def test_odd_edges_are_mended_and_reported(tmp_path):
    files = tu_files()
    clean = read_tu(write_files(tmp_path, files))
    files["TOY_A.txt"] = "\n".join([*files["TOY_A.txt"].splitlines()[::2], "1, 2", "4, 4"])
    graphs = restricted(read_tu(write_files(tmp_path, files)))
    assert graphs.fingerprint() == restricted(clean).fingerprint()
    assert graphs.notes == (
        "161 one-way edges were made undirected",
        "1 self-loop was dropped",
        "1 repeated edge was dropped",
    )


def test_degree_stands_in_for_labels_and_edgeless_graphs_stay(tmp_path):
    files = {
        "G_A.txt": "1,2\n2,1\n2,3\n3,2\n",
        "G_graph_indicator.txt": "1\n1\n1\n2\n3\n3\n",
        "G_graph_labels.txt": "0\n1\n0\n",
    }
    graphs = read_tu(write_files(tmp_path, files))
    assert graphs.node_starts.tolist() == [0, 3, 4, 6]
    assert whole_batch(graphs).x.argmax(1).tolist() == [1, 2, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("A", lambda t: "\n1, 4\n" + t, "TOY_A.txt, line 2: this edge joins two different"),
        ("A", lambda t: t + "1, 181\n", "line 321: nodes are numbered 1 to 180"),
        ("A", lambda t: "0, 1\n" + t, "line 1: nodes are numbered 1 to 180"),
        ("A", lambda t: "from, to\n" + t, "line 1: expected two whole numbers"),
        ("A", lambda t: t + "1, 2, 3\n", "line 321: expected two whole numbers"),
        ("A", lambda t: "1, 2, 3, 4\n" + t, "line 1: expected two whole numbers"),
        ("A", lambda t: "1, 2\n2, 3\n" * 40, "start again in each graph"),
        ("graph_labels", lambda t: t[3:], "TOY_graph_labels.txt: there are 40 graphs and 39"),
        ("graph_labels", lambda t: "0.5\n" + t[3:], "line 1: expected one whole number"),
        ("graph_labels", lambda t: "", "the file is empty"),
        ("node_labels", lambda t: "nan\n" + t[2:], "line 1: expected one whole number"),
        ("node_labels", lambda t: t.encode("utf-16"), "not UTF-8"),
        ("graph_indicator", lambda t: "1\n3\n" + t[4:], "line 3: graphs must be numbered"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, part, change, message):
    files = tu_files()
    files[f"TOY_{part}.txt"] = change(files[f"TOY_{part}.txt"])
    with pytest.raises(UserError, match=message):
        read_tu(write_files(tmp_path, files))


def test_a_cut_or_damaged_archive_is_refused(tmp_path):
    path = tmp_path / "TOY.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in tu_files().items():
            archive.writestr(name, text)
    whole = path.read_bytes()
    for broken in whole[:200], whole[:60] + bytes(40) + whole[100:]:
        path.write_bytes(broken)
        with pytest.raises(UserError, match="broken archive"):
            read_tu(path)


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "MAX_INPUT_BYTES", 100)
    with pytest.raises(UserError, match="past the limit"):
        read_tu(write_files(tmp_path, tu_files()))


def test_graphs_with_no_nodes_are_left_out_with_their_labels_and_named(tmp_path):
    files = {"G_A.txt": "1;2\n2;1\n", "G_graph_indicator.txt": "2\n2\n4\n", "G_extra.txt": ""}
    files |= {"G_graph_labels.txt": "7\n0\n7\n1\n7\n", "G_node_attributes.txt": "1,5\n2\n3,25\n"}
    graphs = read_tu(write_files(tmp_path, files))
    assert (graphs.task.classes, graphs.sizes.tolist()) == (("0", "1"), [2, 1])
    assert graphs.notes == ("left out: 3 graphs with no nodes (number 1, 3, 5)",)
    assert (graphs.source.own_columns.graph.tolist(), graphs.source.ignored) == (
        [2, 4],
        ("the file G_extra.txt",),
    )
    assert graphs.node_features.values.flatten().tolist() == [1.5, 2, 3.25]
