"""What each matched subject took, and when they were in hospital, in the months before their index date."""

import numpy as np
import polars as pl

from iatro.design.groups import grouped
from iatro.design.hospital import hospital_days
from iatro.design.purchases import Purchases, find_purchases
from iatro.design.supply import Months, durations
from iatro.design.timeline import STRIDE, Floats, Ints, Spans, ints, moment, numbered_subjects, ranges
from iatro.settings.design import DesignSettings
from iatro_schemas.design import EXPOSURE_WINDOWS, HOSPITAL_WINDOWS

MONTH_DAYS = 30
_RECENT_DAYS = {"days_1_30": (1, 30), "days_31_90": (31, 90), "days_91_180": (91, 180)}
_SUBJECTS_AT_A_TIME = 2048  # bounds memory: each subject gets its own copy of its window's purchases


def subject_windows(
    matched_sets: pl.DataFrame, dispensations: pl.DataFrame, stays: pl.DataFrame, settings: DesignSettings
) -> dict[str, pl.DataFrame]:
    people, subjects = numbered_subjects(matched_sets)
    purchases = find_purchases(dispensations, people, settings.drugs.atc, settings.drugs.except_atc)
    exposure = _Exposure(purchases, settings)
    windows = (
        grouped(exposure.windows(some), settings) for some in subjects.iter_slices(_SUBJECTS_AT_A_TIME)
    )
    return {
        "exposure_windows": pl.concat([EXPOSURE_WINDOWS.empty(), *windows]),
        "hospital_windows": _hospital_windows(subjects, hospital_days(stays, people), settings),
    }


class _Exposure:
    def __init__(self, purchases: Purchases, settings: DesignSettings) -> None:
        self._purchases = purchases
        self._durations = durations(purchases, settings.doses)
        self._felt_until = np.maximum.accumulate(purchases.moment + np.maximum(*self._durations))
        series = purchases.moment // STRIDE
        self._series = series[np.diff(series, prepend=-1) > 0]
        self._lag = settings.doses.lag_days
        # One month more than the window, which its oldest month is smoothed with.
        self._length = settings.window_months
        self._months = Months(np.arange(-self._length - 1, 1) * MONTH_DAYS)

    def windows(self, subjects: pl.DataFrame) -> pl.DataFrame:
        subject, series = self._series_of(ints(subjects, pl.col("person")))
        cut = series * STRIDE + ints(subjects, moment("index_date") % STRIDE)[subject] - self._lag
        pair, month, smoothed = self._doses_before(cut)
        named = subjects.select("person_id", "index_date")[subject[pair]]
        return named.with_columns(
            atc=self._purchases.substances.gather(series[pair] % len(self._purchases.substances)),
            months_before=pl.Series(self._length - month, dtype=pl.Int32),
            smoothed_mg_day=smoothed,
        ).filter(pl.col("months_before").is_between(0, self._length - 1))

    def _series_of(self, person: Ints) -> tuple[Ints, Ints]:
        """A pair for each subject and each substance that its person ever bought."""
        substances = len(self._purchases.substances)
        first, stop = (np.searchsorted(self._series, each * substances) for each in (person, person + 1))
        return np.repeat(np.arange(len(person)), stop - first), self._series[ranges(first, stop - first)]

    def _doses_before(self, cut: Ints) -> tuple[Ints, Ints, Floats]:
        moments = self._purchases.moment
        stop = np.searchsorted(moments, cut)
        first = np.searchsorted(self._felt_until, cut - (self._length + 1) * MONTH_DAYS, side="right")
        counts = np.maximum(stop - first, 0)
        pair, row = np.repeat(np.arange(len(cut)), counts), ranges(first, counts)
        # The last purchase before the cut must not learn its length from the next, which is yet to come.
        days = np.where(row + 1 == stop[pair], self._durations.days_if_last[row], self._durations.days[row])
        doses = self._months.doses(pair, moments[row] - cut[pair], self._purchases.mg[row], days)
        stands_in_for_next = np.where(doses.month == self._length, doses.mg_day / 6, 0)
        return doses.series, doses.month, doses.smoothed_mg_day + stands_in_for_next


def _hospital_windows(subjects: pl.DataFrame, hospital: Spans, settings: DesignSettings) -> pl.DataFrame:
    index = ints(subjects, moment("index_date"))
    recent = {name: hospital.days_within(index, *days) for name, days in _RECENT_DAYS.items()}
    back = settings.doses.lag_days + MONTH_DAYS * np.arange(settings.window_months + 1)
    subject, month = np.nonzero(np.diff(hospital.days_before(index[:, None] - back), axis=1))
    months = pl.DataFrame({"subject": subject, "months": month}).group_by("subject").agg("months")
    windows = (
        subjects.with_columns(**recent, subject=pl.int_range(pl.len()))
        .join(months, on="subject", how="left", maintain_order="left")
        .with_columns(pl.col("months").fill_null([]))
    )
    return HOSPITAL_WINDOWS.conform(windows)
