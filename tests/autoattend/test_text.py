import pytest
from support import predict_here, read, review_table, run_here, write_files

from lrgnn.config.compose import typed
from lrgnn.core.errors import UserError

LEARN = "train.epochs=12", "train.lr=0.02", "train.batch_size=16", "model.layers=2"


def own(folder):
    write_files(folder, {"reviews.csv": review_table()})
    return "dataset=text", typed("dataset.path", folder / "reviews.csv"), "dataset.targets=mood"


def test_a_users_table_gives_a_model_that_predicts_and_an_architecture_that_transfers(tmp_path):
    write_files(tmp_path, {"glove.txt": "good 1 0\nbad 0 1\n"})
    vectors = typed("dataset.vectors", tmp_path / "glove.txt")
    result = run_here(tmp_path / "run", *own(tmp_path), *LEARN, vectors)
    assert (result["protocol"], result["test"]["mean"]) == ("holdout", 1)

    (tmp_path / "glove.txt").unlink()  # The model holds what it needs of them.
    write_files(tmp_path, {"new.csv": 'id,text\n1,The film is GOOD\n2,\n3,"the zebra\nis bad"\n'})
    predicted = predict_here(
        tmp_path / "run", tmp_path / "new.csv", keep_default_na=False, dtype=str
    )
    assert predicted.mood_predicted.tolist() == ["glad", "", "sad"]
    assert (predicted.unseen.tolist(), predicted.problem[1]) == (
        ["0", "", "1"],
        "the text is empty",
    )

    rows = "".join(f'"{n % 2 + 1}","story {n}"\n' for n in range(40))
    files = {"train.csv": rows, "test.csv": rows.replace("story", "tale")}
    corpus = write_files(tmp_path / "corpus", files)
    given = "command=finetune", typed("architecture", tmp_path / "run")
    moved = run_here(tmp_path / "moved", "dataset=ag_news", typed("dataset.path", corpus), *given)
    assert moved["architecture"] == result["architecture"]
    assert read(tmp_path / "moved/splits.json")["splits"][0]["test"] == list(range(40, 80))
    with pytest.raises(UserError, match="for text cannot take graphs"):
        run_here(tmp_path / "graphs", "model=autoattend", *given)


def test_the_published_architecture_is_retrained_by_name(tmp_path):
    result = run_here(tmp_path / "run", *own(tmp_path), "command=finetune", "architecture=sst")
    assert (result["method"], result["depth"]) == ("AutoAttend(L24)", 24)


def test_a_word_that_never_trained_is_known_by_its_vector_alone(tmp_path):
    rows = [("good", "glad", "train"), ("bad", "sad", "train")] * 20
    rows += [(w, y, s) for w, y in [("fine", "glad"), ("poor", "sad")] for s in ("valid", "test")]
    table = "".join(f"{word} n{n},{y},{split}\n" for n, (word, y, split) in enumerate(rows))
    vectors = "good 1 0\nfine 1 0.1\nbad 0 1\npoor 0.1 1\n"
    write_files(tmp_path, {"words.csv": "text,mood,split\n" + table, "glove.txt": vectors})
    options = "dataset=text", typed("dataset.path", tmp_path / "words.csv"), "dataset.split=split"
    options += "command=finetune", "architecture=bigru", "dataset.vectors_only=true", *LEARN[:3]
    options += ("dataset.min_texts=1",)
    with pytest.raises(UserError, match=r"needs dataset\.vectors="):
        run_here(tmp_path / "none", *options)
    result = run_here(tmp_path / "run", *options, typed("dataset.vectors", tmp_path / "glove.txt"))
    assert (result["depth"], result["test"]["mean"]) == (1, 1)
    write_files(tmp_path, {"new.csv": "text\npoor\nfine n0\n"})
    predicted = predict_here(tmp_path / "run", tmp_path / "new.csv")
    assert predicted[["mood_predicted", "unseen"]].to_numpy().tolist() == [["sad", 0], ["glad", 1]]
