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
      - alert: ReckonDBStoreFailing
        expr: reckondb_store_up == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot commit or reach its store. /status gives the reason."
      - alert: ReckonDBDiskNearlyFull
        expr: reckondb_store_free_bytes / (reckondb_store_capacity_bytes > 0) < 0.15
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the data disk of {{ $labels.instance }} is free."
      - alert: ReckonDBSnapshotPinsDisk
        expr: reckondb_store_pinned_bytes > reckondb_store_free_bytes / 2
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Old snapshots keep {{ $value | humanize1024 }}B on {{ $labels.instance }}. Look for an idle transaction."
      - alert: ReckonDBCommitsStall
        expr: rate(reckondb_store_stall_seconds_total[5m]) > 0.1 or min_over_time(reckondb_store_stalled_commits[5m]) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Commits on {{ $labels.instance }} wait for flushes or merges."
      - alert: ReckonDBCompactionBehind
        expr: min_over_time(reckondb_store_compaction_debt_bytes[30m]) > 2^30
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Merges on {{ $labels.instance }} have been {{ $value | humanize1024 }}B or more behind for half an hour."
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
