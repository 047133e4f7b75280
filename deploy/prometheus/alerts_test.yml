# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a busy site that is working off a backlog
    interval: 1m
    input_series:
      - {series: 'streamrec_healthy{pod="a"}', values: 1x40}
      - {series: 'streamrec_due_feeds{pod="a"}', values: 50x40}
      - {series: 'streamrec_feeds_total{pod="a"}', values: 0+600x40}
      - {series: 'streamrec_lag_messages{pod="a"}', values: 900000-9000x40}
      - {series: 'streamrec_events_total{pod="a",kind="vote"}', values: 0+6000x40}
      - {series: 'streamrec_rejections_total{pod="a"}', values: 0+40x40}
      - {series: 'streamrec_rejections_total{pod="b"}', values: 0+40x40}
      - {series: 'streamrec_model_refused{pod="a"}', values: 0x20 1x5 0x15}
      - {series: 'streamrec_beaten_by_simple_feeds{pod="a"}', values: 0x40}
      - {series: 'streamrec_pending_votes{pod="a"}', values: 600000x40}
      - {series: 'streamrec_pending_votes{pod="b"}', values: 600000x40}
      - {series: 'streamrec_vote_to_feed_seconds_bucket{pod="a",le="10.0"}', values: 0+599x40}
      - {series: 'streamrec_vote_to_feed_seconds_bucket{pod="a",le="60.0"}', values: 0+600x40}
      - {series: 'streamrec_vote_to_feed_seconds_bucket{pod="a",le="+Inf"}', values: 0+600x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: a site with every fault
    interval: 1m
    input_series:
      - {series: 'streamrec_healthy{pod="a"}', values: 1x40}
      - {series: 'streamrec_healthy{pod="b"}', values: 0x40}
      - {series: 'streamrec_due_feeds{pod="a"}', values: 50x40}
      - {series: 'streamrec_feeds_total{pod="a"}', values: 600x40}
      - {series: 'streamrec_lag_messages{pod="a"}', values: 20000x40}
      - {series: 'streamrec_events_total{pod="a",kind="vote"}', values: 0+6000x40}
      - {series: 'streamrec_events_total{pod="b",kind="vote"}', values: 0+6000x40}
      - {series: 'streamrec_rejections_total{pod="a"}', values: 0+90x40}
      - {series: 'streamrec_pending_votes{pod="a"}', values: 2000000x40}
      - {series: 'streamrec_model_refused{pod="a"}', values: 1x40}
      - {series: 'streamrec_follower_lag_seconds{pod="a",follower="lemmy"}', values: 900x40}
      - {series: 'streamrec_beaten_by_simple_feeds{pod="a"}', values: 2x40}
      - {series: 'streamrec_vote_to_feed_seconds_bucket{pod="a",le="10.0"}', values: 0+580x40}
      - {series: 'streamrec_vote_to_feed_seconds_bucket{pod="a",le="60.0"}', values: 0+600x40}
      - {series: 'streamrec_vote_to_feed_seconds_bucket{pod="a",le="+Inf"}', values: 0+600x40}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="StreamrecUnhealthy"}', value: 1}
          - {labels: '{alertname="StreamrecFeedsStuck"}', value: 1}
          - {labels: '{alertname="StreamrecFallingBehind"}', value: 1}
          - {labels: '{alertname="StreamrecFollowerBehind"}', value: 1}
          - {labels: '{alertname="StreamrecFeedsSlow"}', value: 1}
          - {labels: '{alertname="StreamrecRejectingEvents"}', value: 1}
          - {labels: '{alertname="StreamrecVotesLackPosts"}', value: 1}
          - {labels: '{alertname="StreamrecRefitRefused"}', value: 1}
          - {labels: '{alertname="StreamrecBelowSimpleFeed"}', value: 1}

  - name: an idle site whose processes then stop
    interval: 1m
    input_series:
      - {series: 'streamrec_healthy{pod="a"}', values: 1x20 stale}
      - {series: 'streamrec_due_feeds{pod="a"}', values: 0x20 stale}
      - {series: 'streamrec_feeds_total{pod="a"}', values: 600x20 stale}
      - {series: 'streamrec_events_total{pod="a",kind="vote"}', values: 600x20 stale}
      - {series: 'streamrec_rejections_total{pod="a"}', values: 0x20 stale}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="StreamrecSilent"}', value: 1}
