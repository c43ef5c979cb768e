// The server's answers. Rows have their SQL columns' names, and times are RFC 3339 strings.

export type Child = Node | string | false | null | undefined | Child[];

/** A page. `load` asks the server, and `draw` turns the answer into elements. */
export interface View<Data> {
  title: string;
  load(): Promise<Data>;
  draw(data: Data): Child;
}

export interface Cost {
  cpu_ns: number;
  executions: number;
  duration_ns: number;
  processed_keys: number;
  mem_peak_bytes: number;
  request_units: number;
}

export interface Part extends Cost {
  kind: "statement" | "others" | "background";
  name?: string;
  sql_digest?: string | null;
  plan_digest?: string | null;
  points: number[] | null;
}

export interface Breakdown {
  table: string;
  from: number;
  to: number;
  now: number;
  step_seconds: number;
  enabled: boolean;
  parts: Part[];
}

export interface Plan {
  instance?: string;
  sql_digest: string;
  plan_digest: string;
  plan: string | null;
  first_seen: string;
  last_seen: string;
  exec_count: number;
  avg_cpu_ns: number;
  regressed: number;
}

export interface Summary {
  instance?: string;
  summary_begin_time: string;
  last_seen: string;
  schema_name: string | null;
  digest_text: string;
  plan_digest: string;
  table_names: string | null;
  sample_user: string;
  query_sample_text: string;
  resource_group: string;
  exec_count: number;
  sum_errors: number;
  avg_latency: number;
  p95_latency: number;
  p99_latency: number;
  max_latency: number;
  avg_processed_keys: number;
  max_mem: number;
}

export interface SlowRun {
  time: string;
  user: string;
  query: string;
  query_time: number;
  cpu_ns: number;
  processed_keys: number;
  succ: number;
}

export interface Call {
  name: string;
  samples: number;
  callees: Call[];
}

export interface Process {
  instance?: string;
  id: number;
  user: string;
  time: number;
  info: string | null;
  digest: string | null;
  mem: number;
  disk: number;
  cpu_ns: number;
  resource_group: string;
}

export interface LockWait {
  session_id: number;
  sql_digest: string | null;
  sql_digest_text: string | null;
  wait_ns: number;
  lock_type: string;
  table_schema: string | null;
  table_name: string | null;
  lock_key: string | null;
  blocking_session_id: number;
  blocking_sql_digest: string | null;
}

export interface MemoryUsage {
  memory_total: number;
  memory_limit: number;
  memory_current: number;
  memory_max_used: number;
  session_kill_total: number;
  disk_usage: number;
  query_force_disk: number;
}

export interface Cancellation {
  time: string;
  ops: string;
  memory_limit: number;
  mem: number;
  user: string;
  sql_digest: string | null;
  sql_text: string | null;
}

export interface Group {
  name: string;
  ru_per_sec: string;
  priority: string;
  burstable: string;
  query_limit: string | null;
  memory_limit: string | null;
}

export interface GroupUsage {
  name: string;
  ru: number;
  cpu_ns: number;
  wait_ns: number;
  mem: number;
  statements: number;
}

export interface Watch {
  id: number;
  resource_group_name: string;
  start_time: string;
  end_time: string | null;
  watch: string;
  watch_text: string;
  action: string;
}

export interface Runaway {
  resource_group_name: string;
  start_time: string;
  repeats: number;
  match_type: string;
  action: string;
  sample_sql: string;
  sql_digest: string;
  rule: string;
}

export interface TableName {
  db_name: string;
  table_name: string;
}

export interface TableCounts extends TableName {
  row_count: number;
  modify_count: number;
  last_analyze_time: string | null;
}

export interface AnalyzeJob {
  table_schema: string;
  table_name: string;
  processed_rows: number;
  start_time: string;
  state: string;
  fail_reason: string | null;
  progress: number;
}

export interface StoreFiles {
  disk_bytes: number;
  pinned_bytes: number;
  free_bytes: number;
  capacity_bytes: number;
  compaction_debt_bytes: number;
  sorted_runs: number;
  stalled_commits: number;
  stalls: number;
  stall_ns: number;
}

/** By route, under `/api/`. */
export interface Answers {
  "top-sql": {
    chart: Breakdown;
    regressed: Pick<Plan, "sql_digest" | "plan_digest" | "first_seen" | "last_seen">[];
  };
  statement: {
    chart: Breakdown;
    plans: Plan[];
    summaries: Summary[];
    watches: Watch[];
    groups: { name: string }[];
  };
  "slow-runs": SlowRun[];
  flame: Call;
  now: { connections: number; running_count: number; running: Process[]; lock_waits: LockWait[] };
  memory: {
    usage: MemoryUsage;
    consumers: { name: string; bytes: number }[];
    running: Process[];
    cancelled: Cancellation[];
  };
  store: { status: string; reason: string | null } & (StoreFiles | { disk_bytes: null });
  groups: {
    groups: Group[];
    usage: GroupUsage[];
    recent: Breakdown;
    watches: Watch[];
    /** Or why the account may not read them. */
    runaways: Runaway[] | string;
  };
  statistics: {
    tables: TableCounts[];
    health: (TableName & { healthy: number })[];
    jobs: AnalyzeJob[];
  };
}
