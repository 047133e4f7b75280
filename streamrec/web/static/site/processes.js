// The workers, the followers of databases, and the shards.

import { byId, say, setTable } from "../lib/dom.js";
import { compact, delay, number } from "../lib/format.js";

function workerRow({ name, loading, stalled, problems, vote_to_feed_p99_seconds: p99 }) {
  const isFailing = stalled.length || problems.length;
  const state = loading === null ? "working" : `loading, ${Math.round(100 * loading)}%`;
  return [name, isFailing ? "failing" : state, p99 === null ? "no feed yet" : delay(p99)];
}

function followerRow({ name, state, problem, lag_seconds: seconds, lag_bytes: bytes, rejected }) {
  const lag = state === "stopped" ? "unknown" : `${delay(seconds)}, ${compact(bytes)} bytes`;
  return [name, problem ? "failing" : state, lag, number(rejected)];
}

function shardRow({ number: shard, slot, primary, problem, votes_applied: votes, due_feeds: due }) {
  const place = slot === null ? "one Redis" : `slot ${slot} on ${primary ?? "no primary"}`;
  return [`${shard}: ${place}`, problem ? "failing" : "whole", number(votes), number(due)];
}

export function showProcesses({ workers, followers, shards, moves }) {
  const advice = moves.map(({ slot, source, target }) => `move slot ${slot} from ${source} to ${target}`);
  setTable(byId("workers"), ["Worker", "State", "Vote to feed, p99"], workers.map(workerRow));
  setTable(byId("followers"), ["Follower", "State", "Lag", "Rejected"], followers.map(followerRow));
  setTable(byId("shards"), ["Shard", "State", "Votes", "Due"], shards.map(shardRow));
  say(byId("moves"), advice.length > 0 && `To even the load, ${advice.join("; ")}.`);
}
