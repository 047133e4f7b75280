# Every process reports the whole site's figures, so these rules take a maximum and not a sum.
# Only the histogram is each worker's own. Sites are told apart by the label `namespace`, if any.
groups:
  - name: streamrec
    rules:
      - alert: StreamrecSilent
        expr: absent(streamrec_healthy)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No streamrec process answers. Read the workers' logs.

      - alert: StreamrecUnhealthy
        expr: min by (namespace) (streamrec_healthy) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Kafka, Redis, the workers or a follower has a problem. Run streamrec status.

      - alert: StreamrecFeedsStuck
        expr: >-
          max by (namespace) (streamrec_due_feeds) > 0
          and max by (namespace) (rate(streamrec_feeds_total[5m])) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Feeds are due and none is published. Check that Redis and Kafka take writes.

      - alert: StreamrecFallingBehind
        expr: >-
          max by (namespace) (streamrec_lag_messages) > 10000
          and max by (namespace) (deriv(streamrec_lag_messages[10m])) >= 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The backlog in Kafka is not shrinking. Add workers, or check Redis's CPU.

      - alert: StreamrecFollowerBehind
        expr: max by (namespace, follower) (streamrec_follower_lag_seconds) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A follower is over 5 minutes behind its database, or still copying it.

      - alert: StreamrecFeedsSlow
        expr: >-
          histogram_quantile(0.99,
          sum by (namespace, le) (rate(streamrec_vote_to_feed_seconds_bucket[5m]))) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of feeds come more than 10 seconds after the vote. Add workers.

      - alert: StreamrecRejectingEvents
        expr: >-
          max by (namespace) (rate(streamrec_rejections_total[5m]))
          > 0.01 * sum by (namespace) (max by (namespace, kind) (rate(streamrec_events_total[5m])))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of events are refused. Run streamrec status for the causes.

      - alert: StreamrecVotesLackPosts
        expr: max by (namespace) (streamrec_pending_votes) > 1000000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A million votes name posts that have not arrived. Check the posts' producer.

      - alert: StreamrecRefitRefused
        expr: max by (namespace) (streamrec_model_refused) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The last refit was clearly worse, and did not go live. Run streamrec model list.

      - alert: StreamrecBelowSimpleFeed
        expr: max by (namespace) (streamrec_beaten_by_simple_feeds) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A simple feed beat the served strategy in the last evaluation. Run streamrec status.
