import json

import pytest
from support import join, random_graph_list

from lrgnn.config.compose import configure
from lrgnn.core.errors import UserError
from lrgnn.data.datasets import load_dataset
from lrgnn.data.split_files import read_splits

GRAPHS = join(random_graph_list(0))  # six, of alternating classes


def one_split(train=(0, 1, 2), validation=(3,), test=(4, 5)):
    return [{"test": test, "model_selection": [{"train": train, "validation": validation}]}]


def test_splits_are_read_however_they_were_saved(tmp_path):
    for encoding in "utf-8", "utf-8-sig", "utf-16":
        (tmp_path / "s.json").write_text(json.dumps(one_split(), indent=1), encoding)
        (split,) = read_splits(tmp_path / "s.json", GRAPHS)
        parts = split.fold.train, split.fold.validation, split.test
        assert [part.tolist() for part in parts] == [[0, 1, 2], [3], [4, 5]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (one_split(test=[4, 5, 1]), "split 0: graph 1 is in both train and test"),
        (one_split(validation=[3, 4]), "graph 4 is in both validation and test"),
        (one_split(test=[4, 6]), "test has graph 6, and those of toy are numbered 0 to 5"),
        (one_split(test=[4, -1]), "test has graph -1"),
        (one_split(test=[4, 5, 5]), "test has graph 5 twice"),
        (one_split(test=[4]), "covers 5 of the 6 graphs"),
        (one_split(validation=[]), "validation is empty"),
        (one_split(test=[4, 4.5]), "At 0/test/1"),
        ([{"test": [0]}], "At 0/model_selection"),
        ([], "at least one split"),
    ],
)
def test_bad_splits_are_refused_with_the_place(tmp_path, content, message):
    (tmp_path / "s.json").write_text(json.dumps(content))
    with pytest.raises(UserError, match=message):
        read_splits(tmp_path / "s.json", GRAPHS)


def test_erricas_folds_test_each_graph_once(real_data):
    if not (file := real_data / "splits/PROTEINS_full_splits.json").exists():
        pytest.skip(f"LRGNN_DATA has no {file.name}")
    splits = read_splits(file, load_dataset(configure("dataset=proteins").dataset))
    assert sorted(index for split in splits for index in split.test) == list(range(1113))
