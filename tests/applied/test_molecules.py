import gzip
import io

import numpy as np
import pandas as pd
import pytest
from rdkit import Chem
from support import molecule_rows, molecule_table, splits_of

from lrgnn.applied.readers import chemistry, tables
from lrgnn.applied.readers.chemistry import parse
from lrgnn.config.compose import configure
from lrgnn.core.errors import UserError
from lrgnn.data.datasets import load_dataset
from lrgnn.data.splits import check_targets

BASE = configure("dataset=smiles", "dataset.path=unset").dataset


def load(folder, text, targets=("hit",), **settings):
    (path := folder / "my, é.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_dataset(BASE.model_copy(update={"path": path, "targets": targets} | settings))


def test_the_features_of_acetate_by_hand():
    molecule = parse("CC(=O)[O-]")
    assert molecule.atoms.tolist() == [
        [5, 0, 4, 5, 3, 0, 2, 0, 0],
        [5, 0, 3, 5, 0, 0, 1, 0, 0],
        [7, 0, 1, 5, 0, 0, 1, 0, 0],
        [7, 0, 1, 4, 0, 0, 1, 0, 0],
    ]
    assert molecule.bonds.tolist() == [[0, 1, 0, 0, 0], [1, 2, 1, 0, 1], [1, 3, 0, 0, 1]]


def test_two_spellings_of_one_enantiomer_agree_and_its_mirror_image_differs():
    spellings = "N[C@@H](C)C(=O)O", "C[C@H](N)C(=O)O", "C[C@@H](N)C(=O)O"
    first, second, mirror = (sorted(parse(smiles).atoms.tolist()) for smiles in spellings)
    assert first == second != mirror


@pytest.mark.parametrize(
    ("smiles", "reason"),
    [
        (" ", "empty"),
        ("C1CC", "not valid"),
        ("C(C)(C)(C)(C)C", "valence"),
        ("CC O", "a space"),
        ("CCé", "non-ASCII"),
        pytest.param("C" * 5001, "longer", id="long"),
    ],
)
def test_an_unreadable_molecule_has_a_reason(smiles, reason):
    assert reason in parse(smiles)


@pytest.mark.parametrize(
    "save",
    [
        str.rstrip,
        lambda text: "\ufeff" + text.replace("\n", "\r\r\n"),
        lambda text: text.replace("\n", "\r") + ",,\r",
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").replace(".", ","),
        lambda text: 'SMILES\n"Screen, with smiles; 2024"\n\n' + text,
        lambda text: text.replace("smiles,hit,size", " Canonical_SMILES ,HIT , Size"),
        lambda text: text.replace(",", " , ").replace("\n", ",\n"),
        lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
        lambda text: text.replace(",active", ",Active", 3) + "smiles,hit,size\n",
        lambda text: text.replace(",active", ",active.", 1).replace(",active,", ",\uff41ctive,", 1),
    ],
)
@pytest.mark.parametrize("target", ["hit", "size"])
def test_the_way_a_table_was_saved_changes_nothing(tmp_path, save, target):
    clean = load(tmp_path, molecule_table(), [target])
    assert load(tmp_path, save(molecule_table()), [target]).fingerprint() == clean.fingerprint()
    expected = [row[1] == "active" if target == "hit" else float(row[2]) for row in molecule_rows()]
    assert clean.targets.flatten().tolist() == expected
    assert clean.task.metric == ("roc_auc" if target == "hit" else "rmse")


def test_rows_without_a_molecule_or_a_label_are_left_out_and_named(tmp_path):
    graphs = load(tmp_path, "smiles,y\nCC,-1\nC1CC,1\n\nCO,NA\nCN,1\nC,1.0\n", targets=())
    assert (graphs.task.classes, graphs.targets.tolist()) == (("-1", "1"), [0, 1, 1])
    assert graphs.source.skipped_lines == (3, 5)
    assert graphs.notes[1] == "left out: 1 row with no readable smiles (line 3)"


def test_a_pattern_names_several_targets(tmp_path):
    graphs = load(tmp_path, "NR-a,NR-b,id,smiles\n1,,x,C\n0,no,y,N\n,yes,z,O\n", ["nr-*"])
    np.testing.assert_equal(graphs.targets, [[1, np.nan], [0, 0], [np.nan, 1]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("smiles,hit\nC,1.5\nN,>100\n", "line 3: '>100' in hit is not a number"),
        ("smiles,hit\nC,1.5\nN,inf\n", "line 3: 'inf' in hit is not finite"),
        ("smiles,hit\nC,1,5\nN,2\n", "line 2: it has 3 cells for 2 columns"),
        ('smiles,hit\nC,"1,500"\nN,20\n', "line 2: .* thousands or decimals"),
        ("smiles;hit\nC;1,5\nN;1.200\n", "line 2: .* other cells a point"),
        ('smiles,hit\nC,1\n"N,2\nO,3\n', "line 3: .* quotation mark"),
        ("smiles,hit\nC,1\nN,1\n", "hit is 1 everywhere"),
        ("smiles,hit,Hit\nC,1,1\n", "2 columns named hit"),
        ("smiles,y\nC,1\n", "no column hit. It has: smiles, y"),
        ("molecule,hit\nC,1\n", "no column smiles; name another with dataset.column="),
        ("smiles,hit\nwater,1\nsalt,0\n", "line 2: most cells of smiles cannot be read"),
        ("smiles,hit\n", "must have from 1"),
        ("smiles,hit\né,1\n".encode("latin1"), "not UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, text)


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 59)
    with pytest.raises(UserError, match="from 1 to 59 rows"):
        load(tmp_path, molecule_table())


@pytest.mark.parametrize("protocol", ["holdout", "nested"])
def test_no_scaffold_is_in_two_parts(tmp_path, protocol):
    text = molecule_table() + "".join(f"{'C' * n}N,inactive,1\n" for n in range(1, 30))
    for split in splits_of(load(tmp_path, text, split="scaffold"), protocol):
        parts = split.fold.train, split.fold.validation, split.test
        scaffolds = [set(np.minimum(part // 4, 15)) for part in parts]  # 15 has no ring
        assert sorted(np.concatenate(parts)) == list(range(89))
        assert all(scaffolds) and sum(map(len, scaffolds)) == 16
        assert protocol == "nested" or 15 in scaffolds[0]


def test_a_split_column_is_obeyed_and_checked(tmp_path):
    def table(parts):
        rows = zip(molecule_rows(), parts, strict=True)
        return "smiles,hit,Set\n" + "".join(f"{row[0]},{row[1]},{part}\n" for row, part in rows)

    parts = ["Train"] * 40 + ["val"] * 8 + ["TEST"] * 12
    (split,) = splits_of(load(tmp_path, table(parts), (), split="set"), "holdout")
    assert (split.fold.validation.tolist(), split.test[0]) == (list(range(40, 48)), 48)
    with pytest.raises(UserError, match="line 61: the split 'later'"):
        load(tmp_path, table([*parts[:-1], "later"]), split="set")
    graphs = load(tmp_path, table(["train"] * 58 + ["test"] * 2), split="set")
    (split,) = splits_of(graphs, "holdout")
    assert (len(split.fold.train), len(split.fold.validation)) == (52, 6)
    with pytest.raises(UserError, match=r"test set of .* has only one class"):
        check_targets(graphs, {0: split})


AWKWARD = [
    "C[C@H]1CC[C@@H](C)CC1",
    "C/C=C\\C(=O)N[C@@H](C)c1ccccc1.[Na+]",
    "O=C1CC[C@H]2[C@@H]3CCc4cc(O)ccc4[C@H]3CC[C@]12C",
    "Cn1cnc2c1c(=O)n(C)c(=O)n2C",
    "C[S@](=O)c1ccc(CC=C2CC2)cc1",
    "CC(C)C[N+]1(C)CCOCC1",
]


@pytest.mark.parametrize("smiles", AWKWARD)
def test_every_spelling_of_a_molecule_gives_the_same_arrays(smiles):
    molecule = Chem.MolFromSmiles(smiles)
    spellings = [*Chem.MolToRandomSmilesVect(molecule, 20, 1, kekuleSmiles=True)]
    spellings.append(Chem.MolToSmiles(Chem.AddHs(molecule)))
    for atom in molecule.GetAtoms():
        atom.SetAtomMapNum(50 - atom.GetIdx())
    parsed = map(parse, [smiles, *spellings, Chem.MolToSmiles(molecule)])
    assert len({(each.atoms.tobytes(), each.bonds.tobytes()) for each in parsed}) == 1


def test_the_scaffold_of_large_molecules_is_rdkits(monkeypatch):
    every = [*AWKWARD, "CCCC", *(row[0] for row in molecule_rows())]
    stock = [parse(smiles, scaffold=True).scaffold for smiles in every]
    monkeypatch.setattr(chemistry, "_OWN_SCAFFOLD_FROM", 0)
    assert [parse(smiles, scaffold=True).scaffold for smiles in every] == stock


def save_as(path, rows):
    if ".sdf" in path.name:
        with Chem.SDWriter(text := io.StringIO()) as writer:
            for smiles, hit, _ in rows:
                (molecule := Chem.MolFromSmiles(smiles)).SetProp("hit", hit)
                writer.write(molecule)
        content = text.getvalue()
    elif path.suffix == ".xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"about": ["a screen"]}).to_excel(book, sheet_name="Notes")
            pd.DataFrame(rows, columns=["SMILES", "hit", "n"]).to_excel(
                book, startrow=2, index=False
            )
        return
    else:
        gap = "  " if ".smi" in path.name else ";"
        content = "".join(gap.join(row) + "\r\n" for row in [("SMILES", "hit", "n"), *rows])
    path.write_bytes((gzip.compress if path.suffix == ".gz" else bytes)(content.encode()))


@pytest.mark.parametrize("name", ["a.sdf", "a.sdf.gz", "a.smi", "a.smi.gz", "A.CSV.gz", "a.xlsx"])
def test_every_kind_of_file_gives_the_same_molecules(tmp_path, name):
    rows = molecule_rows() + [(smiles, "active", "1") for smiles in AWKWARD]
    clean = load(tmp_path, "smiles,hit,n\n" + "\n".join(map(",".join, rows)))
    save_as(tmp_path / name, rows)
    graphs = load_dataset(BASE.model_copy(update={"path": tmp_path / name, "targets": ["hit"]}))
    assert graphs.fingerprint() == clean.fingerprint()
    assert ("the sheet Notes" in graphs.source.ignored) == name.endswith("xlsx")
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:40])
    with pytest.raises(UserError, match="nothing to learn" if name == "a.smi" else name):
        load_dataset(BASE.model_copy(update={"path": tmp_path / name, "targets": ["hit"]}))


@pytest.mark.parametrize("header", ["", "SMILES Name\n"])
def test_a_smi_file_needs_no_header(tmp_path, header):
    (tmp_path / "a.smi").write_text(f"{header}CCO ethyl alcohol\n\nC\tmethane\nN\n")
    rows = [row.cells for row in tables.Table.open(tmp_path / "a.smi", "smiles").rows()]
    assert rows == [["CCO", "ethyl alcohol"], ["C", "methane"], ["N", ""]]


@pytest.mark.parametrize(
    ("rare", "common", "typed", "positive"),
    [
        ("hit", "miss", None, "hit"),
        ("toxic", "safe", None, "toxic"),
        ("inactive", "active", None, "active"),
        ("no", "yes", None, "yes"),
        ("non-binder", "binder", None, "binder"),
        ("0", "1", None, "1"),
        ("0", "1", "0.0", "0"),
        ("hit", "miss", "Miss", "miss"),
    ],
)
def test_the_positive_class(tmp_path, rare, common, typed, positive):
    graphs = load(tmp_path, f"smiles,hit\nC,{rare}\nN,{common}\nO,{common}\n", positive=typed)
    assert graphs.task.classes[1] == positive
    assert [graphs.task.classes[target] for target in graphs.targets] == [rare, common, common]
