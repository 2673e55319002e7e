"""Which column identifies individuals, and whether rows are in order of time."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from flowopt import NodeChain
from flowopt.data.dates import holds_dates
from flowopt.data.individuals import individual_column
from flowopt.data.times import read_dates, times_in_order
from flowopt.errors import InputError

DAYS = pd.date_range("2023-12-20", periods=60)


def individual(**columns):
    frame = pd.DataFrame({name: np.resize(values, 60) for name, values in columns.items()})
    return individual_column(frame, "Say what {name} is.")


@pytest.mark.parametrize(
    "name",
    ["mouse_id", "patient_nbr", "subj_idx", "participant_code", "DeviceID", "USUBJID", "subject#"],
)
@pytest.mark.parametrize("ids", [[0, 1], ["ab", "cd", "ef"], range(30)])
def test_a_repeating_id_of_an_individual_gives_groups_however_few(name, ids):
    assert individual(**{name: ids}) == name


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("admission_type_id", [1, 2, 3]),
        ("patient", [0, 1]),
        ("customer", ["new", "returning"]),
        ("patient_age", [30, 40, 50]),
        ("family", [1, 4, 2]),
        ("has_id", [0, 1]),
        ("subject_id", [7]),
        ("subject_id", range(60)),
    ],
)
def test_other_columns_give_no_groups(name, values):
    assert individual(**{name: values}) is None


@pytest.mark.parametrize(("name", "values"), [("shop_id", [1, 2]), ("subject", ["art", "maths"])])
def test_what_cannot_be_told_stops_unless_the_individuals_are_known(name, values):
    with pytest.raises(InputError, match=f"Say what {name} is"):
        individual(**{name: values})
    assert individual(**{name: values}, user_id=range(5)) == "user_id"


@pytest.mark.parametrize("name", ["user_id_hashed", "Subject_ID_1", "participant_label", "VIN"])
def test_an_id_is_known_under_longer_and_shorter_names(name):
    assert individual(**{name: range(5)}, PULocationID=[1, 2]) == name


def test_an_id_is_preferred_to_the_name_beside_it():
    assert individual(host_name=["Ann", "Ann", None, "Bo"], host_id=range(4)) == "host_id"


def test_an_unclear_id_that_hardly_ever_repeats_gives_the_groups():
    orders = pd.DataFrame({"order_id": [*range(50), 3, 7]})
    assert individual_column(orders, "") == "order_id"


def test_of_nested_ids_the_outer_one_gives_the_groups():
    assert individual(child_id=range(6), family_id=[0, 0, 1, 1, 2, 2]) == "family_id"


@pytest.mark.parametrize(
    "spelling",
    [
        *("%F", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H.%M", "%m/%d/%Y %I:%M %p", "%d-%b-%y"),
        *(
            "%B %d, %Y",
            "%a, %d %b %Y",
            "%Y/%m/%d",
            "%FT%T+02:00",
            "%d%b%Y",
            "%a %b %d %H:%M:%S %Y",
            "%Y年%m月%d日",
        ),
    ],
)
def test_dates_in_any_spelling_and_either_direction_give_times(spelling):
    frame = pd.DataFrame({"x": 1.5, "when": DAYS.strftime(spelling)})
    days = np.diff(times_in_order(frame)) / np.timedelta64(1, "D")
    assert set(days) == {1}
    assert (times_in_order(frame[::-1]) == times_in_order(frame)[::-1]).all()
    assert times_in_order(frame.sample(frac=1, random_state=0)) is None


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"x": 1.5}, index=DAYS),
        pd.DataFrame({"x": 1.5}, index=DAYS.to_period()),
        pd.DataFrame({"at": DAYS.tz_localize("Europe/Oslo")}),
        pd.DataFrame({"date": DAYS.strftime("%Y%m%d").astype(int)}),
        pd.DataFrame({"Year": DAYS.year, "Month": DAYS.month, "Day": DAYS.day}),
        pd.DataFrame({"day": DAYS.strftime("%Y%m%d").astype(int)}),
        pd.DataFrame({"time": [f"9:{minute:02}" for minute in range(60)]}),
        pd.DataFrame({"Tag": DAYS.strftime("%d. %B %Y").str.replace("December", "Dezember")}),
        pd.DataFrame({"m": pd.date_range("2019", periods=60, freq="MS").strftime("%b-%y")}),
        pd.DataFrame({"w": pd.date_range("2019", periods=60, freq="W").strftime("%G-W%V")}),
        pl.DataFrame({"at": list(DAYS.date)}),
    ],
)
def test_other_forms_of_time(frame):
    assert len(np.unique(times_in_order(frame))) == 60


def test_sorted_numbers_and_birthdays_are_no_course_of_time():
    assert times_in_order(pd.DataFrame({"time": range(60), "date_of_birth": DAYS})) is None
    assert times_in_order(np.ones((9, 2))) is None


def test_codes_that_begin_like_a_month_are_no_dates():
    assert not holds_dates(np.array(["Marker-19", "Gene-12", "Outlet 2012"], object))
    assert holds_dates(np.array(["March 2019", "Sept-19"], object))


def test_day_and_month_are_not_guessed():
    cells = pd.Series(["01/02/2024", "05/03/2023"], name="due")
    with pytest.raises(InputError, match="'due' may have the day or the month first"):
        read_dates(cells)
    assert read_dates(cells, "month first")[0][0] == np.datetime64("2024-01-02")


def test_the_ids_of_stimuli_in_the_metadata_of_epochs_stop_nothing():
    mne = pytest.importorskip("mne")
    rows = np.arange(40)
    epochs = mne.EpochsArray(
        np.random.default_rng(0).normal(size=(40, 2, 4)),
        mne.create_info(2, 100, "eeg"),
        np.column_stack([rows * 100, rows * 0, rows % 2 + 1]),
        metadata=pd.DataFrame({"image_id": rows % 8, "word_id": rows % 5}),
        verbose="error",
    )
    names = ("CV_Splitter", "Time_Domain_Features", "Shrinkage_LDA")
    assert len(NodeChain([{"node": name} for name in names]).evaluate(epochs)) == 10
