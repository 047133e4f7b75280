from streamrec.monitoring.log import LogView, lag_of
from streamrec.store.shards.shard import Standing


def test_the_lag_goes_by_the_ends_that_were_seen_last():
    shards = [Standing({}, {}, {"votes:0": 3}, False, 0)]
    stopped = LogView(10, {"votes:0": 3}, None, 10)
    has_just_lost_kafka = LogView(13, {"votes:0": 10}, "down", 12)
    lost_it_before_the_topic_was_made_anew = LogView(14, {"votes:0": 1_000}, "down", 2)
    assert lag_of([stopped, has_just_lost_kafka], shards) == 7
    assert lag_of([stopped, lost_it_before_the_topic_was_made_anew], shards) == 0
