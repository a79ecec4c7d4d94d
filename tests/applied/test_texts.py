import json
import zipfile

import numpy as np
import pytest
from safetensors.numpy import save_file
from support import join_texts, write_files

from lrgnn.applied.readers.word_vectors import load_vectors
from lrgnn.config.compose import configure, typed
from lrgnn.core.errors import UserError
from lrgnn.data.datasets import load_dataset
from lrgnn.data.features.vocabulary import Vocabulary, tokenise

CORPUS = {
    "train.csv": '"2","Title, too","He said ""no"".\\nBye"\n"1","Up",""\n',
    "test.csv": '"1","Down","again"\n',
}


def load(name, path, *options):
    """Each example as (text, class), and the split."""
    data = load_dataset(configure(f"dataset={name}", typed("dataset.path", path), *options).dataset)
    texts = np.split(np.array(data.text.words)[data.text.tokens], data.sizes.cumsum()[:-1])
    rows = [(" ".join(t), data.task.classes[y]) for t, y in zip(texts, data.targets, strict=True)]
    return rows, [part.tolist() for part in data.official_split]


def test_plain_text_is_cut_as_sst_is():
    assert tokenise("It\u2019s NOT bad, isn't it?") == tokenise("it 's not bad , is n't it ?")
    assert tokenise("Don't cafe\u0301 好吃") == ["do", "n't", "café", "好", "吃"]


def test_sst_trains_on_spans_and_tests_on_sentences(tmp_path):
    with zipfile.ZipFile(tmp_path / "sst.zip", "w") as archive:
        archive.writestr("trees/train.txt", "(1 (2 not) (4 (3 good) (2 -LRB-)))\n(3 good)\n")
        archive.writestr("trees/dev.txt", "(0 (2 So) (1 bad))\n")
        archive.writestr("trees/test.txt", "(2 (3 a) (2 film))\n(4 (2 a) (3 gem))")
    rows, split = load("sst5", tmp_path / "sst.zip")
    assert [text for text, _ in rows[:5]] == ["not", "good", "(", "good (", "not good ("]
    assert rows[5:] == [
        ("so bad", "very negative"),
        ("a film", "neutral"),
        ("a gem", "very positive"),
    ]
    assert split == [[0, 1, 2, 3, 4], [5], [6, 7]]
    rows, split = load("sst2", tmp_path / "sst.zip")
    assert [label[0] for _, label in rows] == list("ppnnp")
    assert split == [[0, 1, 2], [3], [4]]


@pytest.mark.parametrize(("name", "sizes"), [("sst5", [1101, 2210]), ("sst2", [872, 1821])])
def test_the_real_sst_has_its_published_sizes(real_data, name, sizes):
    if not (real_data / "sst").is_dir():
        pytest.skip("LRGNN_DATA has no SST")
    split = load_dataset(configure(f"dataset={name}").dataset).official_split
    assert [len(part) for part in split[1:]] == sizes


@pytest.mark.parametrize("name", ["ag_news", "dbpedia", "yelp", "yelp_binary", "yahoo", "amazon"])
def test_a_corpus_is_read_in_its_csv_form(tmp_path, name):
    write_files(tmp_path, CORPUS | {"classes.txt": "World\r\nSports\r\n"})
    rows, split = load(name, tmp_path, "dataset.max_length=10")
    assert rows[0] == ('title , too he said " no " . bye', "Sports")
    assert (rows[1:], split) == ([("up", "World"), ("down again", "World")], [[0, 1], [], [2]])
    assert load(name, tmp_path, "dataset.max_length=1")[0][0][0] == "title"


def test_a_faulty_or_missing_corpus_is_named(tmp_path):
    with pytest.raises(UserError, match=r"folder with its train\.csv"):
        load("yahoo", tmp_path / "nowhere")
    with pytest.raises(UserError, match=r"test\.csv, line 1: expected a class number"):
        load("yahoo", write_files(tmp_path, CORPUS | {"test.csv": "class,text\n1,up\n"}))


def test_the_vocabulary_is_the_commonest_words_of_training():
    text = join_texts(["a b b c c c", "d d d d a"], size=2).text
    vocabulary = Vocabulary.fit(text, np.arange(11) < 6, np.arange(11) // 6)
    assert vocabulary.words == ("c", "b")
    assert vocabulary.codes(text).tolist() == [2, 1, 1, 0, 0, 0, 2, 2, 2, 2, 2]


@pytest.mark.parametrize("start", ["", "\ufeff", "4 2\n", "\n"])
@pytest.mark.parametrize("end", ["\n", " \r\n"])
def test_glove_vectors_are_read_and_scaled(tmp_path, start, end):
    lines = ["The 2 -2", "the 9 9", "up and down 7 7", "up -2 2"]
    write_files(tmp_path, {"glove.txt": start + end.join(lines)})
    vectors = load_vectors(str(tmp_path / "glove.txt"), ["up", "missing", "the"])
    assert vectors.tolist() == [[-1, 1], [0, 0], [1, -1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [("a 1 2\nup 1 nan", "line 2"), ("a 1 2", "none of"), (b"\xff", "UTF-8")],
)
def test_a_faulty_glove_file_is_named(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        load_vectors(str(write_files(tmp_path, {"glove.txt": content}) / "glove.txt"), ["up"])


def test_a_word_has_the_mean_of_its_pieces_in_a_models_table(tmp_path):
    pytest.importorskip("tokenizers")
    pieces = {"type": "WordPiece", "unk_token": "?", "continuing_subword_prefix": "##"}
    pieces |= {"max_input_chars_per_word": 99, "vocab": {"?": 0, "up": 1, "##set": 2}}
    tokenizer = {"version": "1.0", "pre_tokenizer": {"type": "Whitespace"}, "model": pieces}
    write_files(tmp_path, {"tokenizer.json": json.dumps(tokenizer)})
    table = np.array([[0, 0], [1, -1], [-3, 3]], np.float32)
    save_file({"bert.word_embeddings.weight": table}, tmp_path / "model.safetensors")
    assert load_vectors(str(tmp_path), ["up", "upset"]).tolist() == [[1, -1], [-1, 1]]
