from zoneinfo import ZoneInfo

import pytest

from streamrec.sources.files.times import read_time


@pytest.mark.parametrize(
    "clock",
    [
        "09:30 (EST)",
        "09:30:00 (Eastern Standard Time)",
        "9:30 AM (EST)",
        "09:30 (GMT-5)",
        "09:30 GMT (BST)",
        "09:30:00.123456 NZ",
    ],
)
@pytest.mark.parametrize("date", ["2024-01-31", "Jan 31, 2024"])
def test_a_zone_that_is_only_named_is_refused(date, clock):
    with pytest.raises(ValueError, match="is not a time"):
        read_time(f"{date} {clock}")


@pytest.mark.parametrize(
    "clock",
    ["09:30 GMT-0500 (EST)", "14:30 (UTC)", "14:30 +0000 UTC", "02:30:00.000000 PM +00:00"],
)
def test_a_stated_offset_beats_the_default_zone(clock):
    assert read_time(f"2024-01-31 {clock}", zone=ZoneInfo("Asia/Tokyo")) == 1_706_711_400
