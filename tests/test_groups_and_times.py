"""Which column identifies individuals, and whether rows are in order of time."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from flowopt import NodeChain
from flowopt.data.dates import holds_dates
from flowopt.data.individuals import individual_column
from flowopt.data.times import frame_times, read_dates
from flowopt.data.unnamed_ids import refuse_unnamed_ids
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


ADDRESSES = [f"person{number}@example.org" for number in range(30)]


def test_addresses_give_the_groups_under_any_name_unless_an_id_does():
    assert individual(contact=ADDRESSES) == "contact"
    assert individual(contact=ADDRESSES, user_id=range(7)) == "user_id"
    assert individual(email=[0, 1], channel=["email", "@home"]) is None
    with pytest.raises(InputError, match="Say what contact is"):
        individual(contact=ADDRESSES[:3])


def scored(y, **columns):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(y)), **columns})
    names = ("TrainTestSplitter", "One_Hot_Encoding", "GaussianNB")
    return NodeChain([{"node": name} for name in names]).evaluate(frame, y)


IDS = np.random.default_rng(0).permutation(np.arange(200) % 40)


@pytest.mark.parametrize(
    ("ids", "y"),
    [(IDS, IDS % 3 == 0), (IDS.astype(str), IDS < 20), (np.sort(IDS), np.sort(IDS) < 20)],
)
def test_many_values_that_each_have_one_label_may_be_ids(ids, y):
    with pytest.raises(InputError, match="column 'wer' have the same label"):
        scored(y, wer=ids)


def test_amounts_categories_and_copies_are_not_taken_for_ids():
    assert len(scored(IDS < 20, age=IDS)) == 1
    assert len(scored(np.arange(200) % 2, city=IDS.astype(str))) == 1
    assert len(scored(IDS % 2, x=np.sqrt(IDS), name_of_copy=IDS.astype(str))) == 1


@pytest.mark.parametrize(
    "name", ["product_code", "StockCode", "Postcode", "ZIP5", "country", "job_title", "icd10", "hr"]
)
def test_a_category_may_decide_the_label(name):
    assert len(scored(IDS % 3 == 0, **{name: IDS})) == 1


@pytest.mark.parametrize("name", ["group", "cage", "class_no", "mom"])
def test_a_name_that_may_be_that_of_a_cluster_does_not_settle_it(name):
    with pytest.raises(InputError, match="have the same label"):
        scored(IDS % 3 == 0, **{name: IDS})


def test_a_table_may_be_sorted_by_an_amount_that_decides_the_label():
    assert len(scored(np.sort(IDS) < 20, age=np.sort(IDS))) == 1
    amounts = np.sort(IDS)
    refuse_unnamed_ids([("rpm", amounts)], np.arange(200)[:, None], np.sqrt(amounts), "")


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
def test_dates_in_any_spelling_and_any_order_give_times(spelling):
    frame = pd.DataFrame({"x": 1.5, "when": DAYS.strftime(spelling)})
    days = np.diff(frame_times(frame)) / np.timedelta64(1, "D")
    assert set(days) == {1}
    assert (frame_times(frame[::-1]) == frame_times(frame)[::-1]).all()
    shuffled = frame.sample(frac=1, random_state=0)
    assert (frame_times(shuffled) == frame_times(frame)[shuffled.index]).all()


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
    assert len(np.unique(frame_times(frame))) == 60


def test_sorted_numbers_and_birthdays_are_no_course_of_time():
    assert frame_times(pd.DataFrame({"time": range(60), "date_of_birth": DAYS})) is None
    assert frame_times(np.ones((9, 2))) is None


SHUFFLED = DAYS[np.random.default_rng(0).permutation(60)]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"x": 1.5}, index=SHUFFLED),
        pd.DataFrame({"date": SHUFFLED.strftime("%Y%m%d").astype(int)}),
        pd.DataFrame({"timestamp": [day.timestamp() for day in SHUFFLED]}),
        pd.DataFrame({"year": SHUFFLED.year, "month": SHUFFLED.month, "day": SHUFFLED.day}),
        pd.DataFrame({"shipped": SHUFFLED[::-1], "date": SHUFFLED, "dob": DAYS}),
    ],
)
def test_rows_in_no_order_get_their_times(frame):
    assert (frame_times(frame).argsort() == SHUFFLED.argsort()).all()


@pytest.mark.parametrize(
    "columns",
    [
        *({name: SHUFFLED} for name in ("BirthDate", "hire_date", "member_since", "expiry")),
        {"returned": SHUFFLED.where(np.arange(60) % 3 > 0)},
        {"time": [f"9:{day:02}" for day in SHUFFLED.day]},
        {"timestamp": np.tile(np.arange(10) * 5000, 6)},
        {"year": SHUFFLED.day + 1990},
        {"year": np.repeat([1, 2, 3, 4], 15)},
    ],
)
def test_what_does_not_say_when_a_row_was_observed_gives_no_times(columns):
    assert frame_times(pd.DataFrame(columns)) is None


def test_an_undated_row_among_unsorted_ones_is_in_no_past():
    times = frame_times(pd.DataFrame({"date": SHUFFLED.where(np.arange(60) != 5)}))
    assert times[5] == times.max()


def test_a_plain_date_gives_times_though_many_rows_lack_it():
    assert frame_times(pd.DataFrame({"date": SHUFFLED.where(np.arange(60) % 3 > 0)})) is not None


def test_unsorted_dates_are_refused_if_day_and_month_decide_their_order():
    days = SHUFFLED[SHUFFLED.day <= 12]
    frame = pd.DataFrame({"date": days.strftime("%m/%d/%Y")})
    with pytest.raises(InputError, match=r"day or the month first.*Say what date is"):
        frame_times(frame, "Say what {name} is.")
    assert frame_times(frame) is None


@pytest.mark.parametrize("spelling", ["%m/%d/%Y", "%d/%m/%Y"])
def test_unsorted_months_are_read_in_either_spelling(spelling):
    months = pd.date_range("2019", periods=60, freq="MS")[SHUFFLED.argsort()]
    cells = pd.Series(months.strftime(spelling), name="date")
    assert (frame_times(cells.to_frame(), "") == months).all()
    assert (read_dates(cells, for_sorting=True)[0] == months).all()


BIRTHS = pd.Timestamp("1950") + pd.to_timedelta(300 * SHUFFLED.argsort(), "D")


def test_dates_that_span_decades_are_not_judged_by_their_name_alone():
    with pytest.raises(InputError, match="'fecha_nac' span decades"):
        frame_times(pd.DataFrame({"fecha_nac": BIRTHS}), "")
    assert (frame_times(pd.DataFrame({"date": BIRTHS}), "") == BIRTHS).all()
    both = pd.DataFrame({"fecha_nac": BIRTHS, "visita": SHUFFLED[np.arange(60) % 9]})
    assert (frame_times(both, "") == both.visita).all()


@pytest.mark.parametrize("name", ["sale_date", "DateSold", "Order Date", "date_of_admission"])
def test_events_may_span_decades(name):
    assert (frame_times(pd.DataFrame({name: BIRTHS}), "") == BIRTHS).all()


def test_a_date_is_that_of_the_row_if_it_changes_within_an_individual():
    users = np.arange(60) % 20
    frame = pd.DataFrame({"user_id": users, "fecha_nac": BIRTHS[users]})
    assert frame_times(frame, "") is None
    assert (frame_times(frame.assign(renewal_date=SHUFFLED), "") == SHUFFLED).all()


def test_a_year_gives_times_with_or_without_a_month():
    months = pd.date_range("2019", periods=60, freq="MS")
    frame = pd.DataFrame({"Year": months.year, "Month": months.month})
    assert (np.diff(frame_times(frame)) > 0).all()
    assert (frame_times(frame[["Year"]]) == months.year).all()
    panel = pd.DataFrame({"year": np.tile(np.arange(2015, 2020), 12)})
    assert (frame_times(panel) == panel.year).all()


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
