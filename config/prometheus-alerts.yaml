# Alert rules for Prometheus. Name this file in its `rule_files`, and change the thresholds to suit your traffic.
# The first rule expects the scrape job to be named replyway.
groups:
  - name: replyway
    rules:
      - alert: ReplywayDown
        expr: up{job="replyway"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} does not answer scrapes.'

      - alert: ReplywayNotReady
        expr: replyway_ready == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} is not ready. Its /readyz says why.'

      - alert: ReplywayProxyDown
        expr: max by (job, proxy) (replyway_proxy_state{state="down"}) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'The proxy {{ $labels.proxy }} cannot serve on at least one instance.'

      - alert: ReplywayBrokerDown
        expr: min by (job, broker) (replyway_broker_up) == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'At least one instance has no connection to the broker {{ $labels.broker }}.'

      - alert: ReplywayRedisDown
        expr: min by (job) (replyway_result_store_up) == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'Results cannot be stored, so async calls and calls with an idempotency key get 503.'

      # A caller's own mistake, or its leaving, is no failure of the service.
      - alert: ReplywayCallsFailing
        expr: |
          sum by (job, proxy) (rate(replyway_faults_total{
            kind!~"bad-request|unauthorized|forbidden|not-found|method-not-allowed|slow-request|duplicate|too-large|unsupported-media|key-reused|rate-limited|headers-too-large|cancelled"
          }[5m]))
          / sum by (job, proxy) (rate(replyway_requests_total[5m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $value | humanizePercentage }} of the calls of {{ $labels.proxy }} fail.'

      # This also shows a target that retries or a failover hide from callers.
      - alert: ReplywayTargetFailing
        expr: |
          sum by (job, target) (rate(replyway_target_requests_total{outcome=~"5xx|timeout|failed"}[5m]))
          / sum by (job, target) (rate(replyway_target_requests_total[5m])) > 0.2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value | humanizePercentage }} of the attempts at {{ $labels.target }} fail.'

      - alert: ReplywayDeadLetters
        expr: sum by (job, proxy) (increase(replyway_dead_letters_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'The proxy {{ $labels.proxy }} has parked messages as dead letters.'

      - alert: ReplywayMessagesDropped
        expr: sum by (job, proxy) (increase(replyway_dropped_messages_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'The proxy {{ $labels.proxy }} fell behind its topic, and lost messages.'

      - alert: ReplywayTapCopiesLost
        expr: sum by (job, proxy) (increase(replyway_tap_copies_total{outcome!="sent"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'A tap of {{ $labels.proxy }} has lost copies.'

      # Instances share the runs, so the latest of them all counts.
      - alert: ReplywayScheduleFailing
        expr: |
          max by (job, proxy) (replyway_last_failure_timestamp_seconds)
          > max by (job, proxy) (replyway_last_success_timestamp_seconds)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'The latest run of {{ $labels.proxy }} failed.'

      - alert: ReplywayReloadRejected
        expr: replyway_reload_rejected == 1
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} refused its new configuration, and runs the old one.'

      # Remove this rule if a setting differs between instances on purpose, such as the name of a reply queue.
      - alert: ReplywayInstancesDiffer
        expr: count by (job) (count by (job, version, config_hash) (replyway_info)) > 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'The instances do not all run the same version and configuration.'
