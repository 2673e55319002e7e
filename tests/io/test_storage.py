"""pySPACE's folders, and finding an input."""

import numpy as np
import pytest
from commandline import flowopt
from shared_files import SHARED, needs_shared

from flowopt import NodeChain
from flowopt.errors import InputError
from flowopt.io import load_input


def dataset_folder(folder, metadata, **files):
    folder.mkdir(parents=True)
    (folder / "metadata.yaml").write_text("type: feature_vector\n" + metadata)
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text)
    return folder


@needs_shared
def test_the_three_formats_hold_the_same_samples():
    storage = SHARED / "pyspace/storage"
    arff, named = load_input("formats", storage=storage)
    [unnamed] = load_input("thyroid", storage=storage)
    assert [each.name for each in (arff, named, unnamed)] == ["Arff", "Named", "Thyroid"]
    assert named.data.feature_names == arff.data.feature_names == list("abcde")
    assert unnamed.data.shape == (215, 5)
    for other in (arff, named):
        np.testing.assert_array_equal(other.data.X, unnamed.data.X)
        np.testing.assert_array_equal(other.data.y, unnamed.data.y)


def test_metadata_decides_and_labels_stay_strings(tmp_path):
    metadata = (
        "storage_format: [csvUnnamed, real]\nfile_name: d.csv\ndelimiter: ';'\n"
        "ignored_rows: [1, 3]\nignored_columns: [1]\n"
    )
    dataset_folder(tmp_path / "A", metadata, d="junk\n7;0.5;1.0\n8;0;0\n9;1.5;-1.0\n")
    (tmp_path / "plots").mkdir()
    [dataset] = load_input(tmp_path)
    assert dataset.data.feature_names == ["feature_1"]
    assert (dataset.data.X.tolist(), dataset.data.y.tolist()) == ([[0.5], [1.5]], ["1.0", "-1.0"])
    assert dataset.data.row_numbers.tolist() == [2, 4]
    assert "plots" in dataset.notes[0]


def test_data_split_beforehand_keeps_its_folds(tmp_path):
    metadata = (
        "storage_format: [csv, real]\ntrain_test: True\nsplits: 2\nruns: 2\n"
        "data_pattern: features_run_sp_tt.csv\n"
    )
    files = {
        f"features_run{run}_sp{split}_{side}": "v,class\n" + f"{run}{split}.{n},a\n" * n
        for run in range(2)
        for split in range(2)
        for n, side in ((3, "train"), (2, "test"))
    }
    [dataset] = load_input(dataset_folder(tmp_path / "A", metadata, **files))
    fold, values = dataset.folds[1][0], dataset.data.X[:, 0]
    assert [len(folds) for folds in dataset.folds.values()] == [2, 2]
    assert (values[fold.train].tolist(), values[fold.test].tolist()) == ([10.3] * 3, [10.2] * 2)
    assert fold.run == 1
    (spec := tmp_path / "spec.yaml").write_text("- node: StandardScaler\n")
    flowopt("fit", spec, "--input", tmp_path / "A", "--model", tmp_path / "model")
    assert NodeChain.load(tmp_path / "model").nodes_[0].estimator_.n_samples_seen_ == 5


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ("storage_format: pickle\n", "pickles are not opened.*Export"),
        ("storage_format: csv\nfile_name: d.pickle\n", "pickles are not opened"),
        ("storage_format: [csv, real]\nfilename: d.csv\n", "has no file_name"),
        ("storage_format: [csv, real]\nfile_name: e.csv\n", "Cannot read .*e.csv"),
        ("storage_format: csv\nfile_name: d.csv\nlabel_column: 7\n", "no column '7'"),
        ("storage_format: [mat, real]\n", "not feature_vector as mat"),
    ],
)
def test_what_cannot_be_read_is_explained(tmp_path, metadata, message):
    with pytest.raises(InputError, match=message):
        load_input(dataset_folder(tmp_path / "A", metadata, d="a,b\n1,x\n"))


def test_storage_comes_before_the_specs_folder_and_the_working_one(tmp_path, monkeypatch):
    folders = [tmp_path / name for name in ("storage", "specs", "here")]
    for folder in folders:
        folder.mkdir()
        (folder / "d.csv").write_text(f"a,label\n1,{folder.name}\n")
    monkeypatch.chdir(folders[2])
    for folder in folders:
        [dataset] = load_input("d.csv", storage=folders[0], base=folders[1])
        assert dataset.data.y.tolist() == [folder.name]
        (folder / "d.csv").rename(folder / "d2.csv")
    with pytest.raises(InputError, match=r"no input d\.csv\. Did you mean 'd2\.csv'"):
        load_input("d.csv")


def test_bundled_sets_have_class_and_feature_names():
    [cancer], [diabetes] = load_input("sklearn:breast_cancer"), load_input("sklearn:diabetes")
    assert (cancer.data.y[0], cancer.data.feature_names[0]) == ("malignant", "mean radius")
    assert diabetes.data.y[0] == 151
    with pytest.raises(InputError, match="Did you mean 'iris'"):
        load_input("sklearn:irsi")


def test_a_group_column_is_not_ignored_for_an_archive(tmp_path):
    np.savez(tmp_path / "d.npz", X=np.ones((2, 3)), y=["a", "b"])
    assert load_input(tmp_path / "d.npz")[0].data.shape == (2, 3)
    with pytest.raises(InputError, match="column subject"):
        load_input(tmp_path / "d.npz", group_column="subject")


def test_a_column_of_text_stays_text_in_every_stored_part(tmp_path):
    (tmp_path / "metadata.yaml").write_text(
        "type: feature_vector\nstorage_format: csv\ndata_pattern: data_tt.csv\ntrain_test: true\n"
    )
    (tmp_path / "data_train.csv").write_text("doors,label\n2,a\nmore,b\nmore,a\n4,b\n")
    (tmp_path / "data_test.csv").write_text("doors,label\n2,a\n4,b\nmore,a\n4,b\n")
    [dataset] = load_input(tmp_path)
    assert dataset.data.X["doors"].tolist()[4:] == ["2", "4", "more", "4"]
