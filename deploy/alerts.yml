# Prometheus alert rules. They take the scrape job to be named reckondb.
groups:
  - name: reckondb
    rules:
      - alert: ReckonDBDown
        expr: up{job="reckondb"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer on its status port."
      - alert: ReckonDBRestarted
        expr: resets(reckondb_uptime_seconds[10m]) > 0
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.instance }} has restarted."
      - alert: ReckonDBManyErrors
        expr: >
          sum by (instance) (rate(reckondb_statement_errors_total[5m]))
            / sum by (instance) (rate(reckondb_statements_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the statements on {{ $labels.instance }} fail."
      - alert: ReckonDBSlowStatements
        expr: >
          histogram_quantile(0.99,
            sum by (instance, le) (rate(reckondb_statement_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The p99 latency of {{ $labels.instance }} is {{ $value | humanizeDuration }}. See Top SQL."
      - alert: ReckonDBPlanRegressed
        expr: reckondb_regressed_plans > reckondb_regressed_plans offset 30m
        for: 10m
        labels: { severity: info }
        annotations:
          summary: "A statement on {{ $labels.instance }} has a new plan that takes twice the CPU or more."
      - alert: ReckonDBMemoryNearLimit
        expr: process_resident_memory_bytes / (reckondb_memory_limit_bytes > 0) > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its memory limit."
      - alert: ReckonDBCancelsForMemory
        expr: increase(reckondb_memory_kills_total[10m]) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has cancelled statements at its memory limit."
      - alert: ReckonDBLongLockWaits
        expr: reckondb_longest_lock_wait_seconds > 10
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Statements on {{ $labels.instance }} wait long for locks. The view Now names the holder."
      - alert: ReckonDBGroupHeldBack
        expr: rate(reckondb_group_wait_seconds_total[5m]) > 1
        for: 15m
        labels: { severity: info }
        annotations:
          summary: "Statements queue for the request units of the group {{ $labels.group }} on {{ $labels.instance }}."
