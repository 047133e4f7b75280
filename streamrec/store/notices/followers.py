"""What each follower of a database last said of itself."""

from typing import Literal

import msgspec

from streamrec.store.base import Store

SILENT_SECONDS = 120


class Report(msgspec.Struct):
    """A follower is named after its slot. One that ran with `--once` ends as `done`."""

    name: str
    state: Literal["copying", "following", "done", "stopped"]
    at: float = 0.0
    lag_seconds: float = 0.0
    """From a commit to the acknowledgement of its events. While it copies, since the copy began."""
    lag_bytes: int = 0
    """Of the database's log, after the position that it has confirmed."""
    rejected: int = 0
    """Rows that were no valid event, since the process began."""
    problem: str | None = None

    def summary(self) -> str:
        """One line for `status`."""
        if self.state == "stopped":
            return f"{self.name}: stopped"
        rejected = f", {self.rejected:,} rows rejected" if self.rejected else ""
        lag = f"{self.lag_seconds:,.2f} s and {self.lag_bytes:,} bytes behind"
        return f"{self.name}: {self.state}, {lag}{rejected}"

    def trouble(self, now: float) -> str | None:
        """Why the site's changes are not arriving, if they are not."""
        if self.problem:
            return f"follower {self.name}: {' '.join(self.problem.split())}"
        if self.state != "done" and now > self.at + SILENT_SECONDS:
            return f"follower {self.name} has been silent for {now - self.at:,.0f} s"
        return None


def write_report(store: Store, report: Report) -> None:
    """Replace a follower's report."""
    value = msgspec.json.encode(report)
    store.shards.on_key("followers", lambda redis, key: redis.hset(key, report.name, value))


def read_reports(store: Store) -> list[Report]:
    """Each follower's latest, by name."""
    shards = store.shards.on_key("followers", lambda redis, key: redis.hvals(key))
    reports = [msgspec.json.decode(value, type=Report) for values in shards for value in values]
    latest = {report.name: report for report in sorted(reports, key=lambda report: report.at)}
    return [latest[name] for name in sorted(latest)]


def forget_report(store: Store, name: str) -> None:
    """Remove a follower that will not come back."""
    store.shards.on_key("followers", lambda redis, key: redis.hdel(key, name))
