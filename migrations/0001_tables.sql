-- The tables. docs/database.md describes those that are a public interface.
--
-- The tables that workers fill have no foreign keys, which would cost a look-up for every row; only
-- the functions of the next migration write to them.

CREATE TABLE tenants (
    namespace text PRIMARY KEY,
    role_name text NOT NULL UNIQUE,
    password text NOT NULL
);

CREATE TABLE message_types (
    message_type text PRIMARY KEY,
    description text NOT NULL
);

INSERT INTO message_types VALUES
    ('agent_message', 'The task, or an agent''s reply'),
    ('tool_call', 'An agent asked for a tool'),
    ('tool_result', 'What the tool gave back'),
    ('tool_error', 'Why the tool call failed'),
    ('selector_decision', 'Who was picked to speak next, and why'),
    ('evaluator_score', 'An evaluator agent''s opinion of a reply'),
    ('final_answer', 'The answer that was scored');

-- One row for each version of a dataset. A version never changes.
CREATE TABLE datasets (
    dataset_key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    namespace text NOT NULL,
    name text NOT NULL,
    version text NOT NULL,
    -- The one that its preset brings.
    scorer text,
    loaded_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (namespace, name, version)
);

-- The version that `evalyard load` last gave a name (`name/…`), or that a loader Job stored (`job/…`).
CREATE TABLE loads (
    namespace text NOT NULL,
    request text NOT NULL,
    dataset_key bigint NOT NULL REFERENCES datasets ON DELETE CASCADE,
    loaded_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (namespace, request)
);

CREATE TABLE tasks (
    namespace text NOT NULL,
    dataset_key bigint NOT NULL,
    position integer NOT NULL,
    task_id text COLLATE "C" NOT NULL,
    question text NOT NULL,
    -- The gold as text, for people; `gold` keeps its shape, for scorers.
    gold_answer text GENERATED ALWAYS AS (gold #>> '{}') STORED,
    gold jsonb,
    file_name text,
    requires_web boolean,
    annotator_meta jsonb,
    family text,
    labels jsonb NOT NULL DEFAULT '{}',
    -- Each file is {name, sha256, size}, and its content is in `files`.
    attachments jsonb NOT NULL DEFAULT '[]',
    database jsonb,
    corpus jsonb,
    documents jsonb NOT NULL DEFAULT '[]',
    -- The files that could not be read, each with the cause. Such a task never runs.
    unreadable jsonb NOT NULL DEFAULT '[]',
    PRIMARY KEY (dataset_key, position),
    UNIQUE (dataset_key, task_id)
);

-- The files of tasks, once for each content, in parts counted from 0.
CREATE TABLE files (
    namespace text NOT NULL,
    sha256 text NOT NULL,
    part integer NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (namespace, sha256, part)
);

-- One row for each version of a team.
CREATE TABLE teams (
    namespace text NOT NULL,
    team_id text NOT NULL,
    name text NOT NULL,
    agents jsonb NOT NULL,
    topology text NOT NULL,
    prompt_bundle_hash text NOT NULL,
    config_full jsonb NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (namespace, team_id)
);

CREATE TABLE batches (
    batch_key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    namespace text COLLATE "C" NOT NULL,
    batch_id text COLLATE "C" NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),

    -- The conditions. They never change; until `frozen`, the whole row may be replaced.
    team_id text NOT NULL,
    dataset_key bigint NOT NULL REFERENCES datasets,
    conditions jsonb NOT NULL,
    scoring jsonb NOT NULL,
    scored boolean NOT NULL GENERATED ALWAYS AS (scoring ->> 'scorer' IS DISTINCT FROM 'None') STORED,
    model_name text,
    temperature double precision,
    seed bigint,
    max_messages integer,
    -- By family: how many tasks were selected, and how many of those are ungradable, by reason.
    census jsonb NOT NULL,
    task_count integer NOT NULL,
    excluded integer NOT NULL,
    frozen boolean NOT NULL DEFAULT false,
    -- Set only in a batch from another harness, which need not have run each task equally often.
    imported_runs bigint,

    -- The settings, which follow the manifest.
    name text NOT NULL DEFAULT '',
    declared text NOT NULL DEFAULT '',
    team jsonb,
    attempts integer NOT NULL DEFAULT 0,
    parallelism integer NOT NULL DEFAULT 0,
    retries integer NOT NULL DEFAULT 0,
    halt_after_crashes integer NOT NULL DEFAULT 0,
    halt_after_tool_failures integer NOT NULL DEFAULT 0,
    retry_generation integer NOT NULL DEFAULT 0,
    settings_version integer NOT NULL DEFAULT 0,
    budget jsonb,
    shared_budget text,
    -- The team's `limits`, by endpoint.
    limits jsonb NOT NULL DEFAULT '{}',
    -- Whose workers may claim runs: an EvalBatch's UID, or 'local'. NULL when nobody wants them.
    owner text,
    paused boolean NOT NULL DEFAULT false,

    -- What workers report.
    spent_tokens bigint NOT NULL DEFAULT 0,
    spent_usd numeric,
    usage_incomplete boolean NOT NULL DEFAULT false,
    -- What budgets are charged for replies whose usage was not reported.
    guessed_tokens bigint NOT NULL DEFAULT 0,
    guessed_usd numeric NOT NULL DEFAULT 0,
    calls_answered bigint NOT NULL DEFAULT 0,
    call_ms bigint NOT NULL DEFAULT 0,
    calls_by_latency bigint[] NOT NULL DEFAULT '{}',
    call_errors jsonb NOT NULL DEFAULT '{}',
    crashes_in_a_row integer NOT NULL DEFAULT 0,
    last_crash text,
    -- While an endpoint is out, one run at a time tries it, from `probe_at` on. If `outage` names a
    -- `tool`, it lasts until that tool works.
    outage jsonb,
    outage_since timestamptz,
    probe_at timestamptz,
    -- By name, when a call of a tool that could be gone last worked.
    tools_worked_at jsonb NOT NULL DEFAULT '{}',

    traces_pruned_at timestamptz,

    UNIQUE (namespace, batch_id),
    FOREIGN KEY (namespace, team_id) REFERENCES teams
);

CREATE INDEX batches_by_owner ON batches (owner);
CREATE INDEX batches_by_name ON batches (namespace, name);
CREATE INDEX batches_by_date ON batches (namespace, created_at, batch_key);

-- The tasks that a batch runs.
CREATE TABLE batch_tasks (
    namespace text NOT NULL,
    batch_key bigint NOT NULL,
    position integer NOT NULL,
    -- What the batch's scorer derives from the gold. A task's labels here are `tasks.labels || batch_tasks.labels`.
    labels jsonb NOT NULL DEFAULT '{}',
    PRIMARY KEY (batch_key, position)
);

-- The runs that are owed and that no worker holds.
CREATE TABLE queue (
    namespace text NOT NULL,
    batch_key bigint NOT NULL,
    position integer NOT NULL,
    attempt integer NOT NULL,
    -- The rest is set once the run has been tried.
    run_id bigint,
    tries integer NOT NULL DEFAULT 0,
    crashes integer NOT NULL DEFAULT 0,
    -- The most runs that its worker may hold, when it is suspected of killing one.
    crowd integer,
    PRIMARY KEY (batch_key, position, attempt)
) WITH (autovacuum_vacuum_scale_factor = 0.02);

CREATE TABLE runs (
    run_id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    namespace text COLLATE "C" NOT NULL,
    batch_id text COLLATE "C" NOT NULL,
    team_id text NOT NULL,
    dataset_key bigint NOT NULL,
    task_id text COLLATE "C" NOT NULL,
    attempt integer NOT NULL,
    model_name text,
    temperature double precision,
    seed bigint,
    max_messages integer,
    -- False in a batch with `scorer: None`.
    scored boolean NOT NULL DEFAULT true,
    status text NOT NULL CHECK (status IN ('pending', 'running', 'completed', 'crashed')),
    try integer NOT NULL,
    started_at timestamptz NOT NULL,

    total_turns integer,
    total_tokens bigint,
    input_tokens bigint,
    output_tokens bigint,
    overhead_tokens bigint,
    cost_usd numeric,
    tool_errors integer,
    cached_replies integer,
    latency_ms bigint,
    terminated_by text,
    final_answer text,
    success boolean,
    score double precision,
    format_valid boolean,
    error text,
    ended_at timestamptz,

    -- Only a person sets these.
    failure_stage text,
    root_cause text,

    UNIQUE (namespace, batch_id, task_id, attempt),
    CONSTRAINT only_completed_runs_are_scored CHECK ((status = 'completed' AND scored) = (success IS NOT NULL))
) WITH (fillfactor = 50); -- room for the result, so that writing it touches no index

-- The one word for how a run went.
CREATE FUNCTION run_state(status text, success boolean, format_valid boolean) RETURNS text
LANGUAGE sql IMMUTABLE RETURN CASE
    WHEN status <> 'completed' THEN status
    WHEN success IS NULL THEN 'unscored'
    WHEN success THEN 'passed'
    WHEN NOT format_valid THEN 'malformed'
    ELSE 'wrong'
END;

-- Each claim of a run. It is open, and its worker may write, until it has an outcome.
CREATE TABLE tries (
    namespace text NOT NULL,
    batch_key bigint NOT NULL,
    run_id bigint NOT NULL,
    try integer NOT NULL,
    position integer NOT NULL,
    attempt integer NOT NULL,
    crashes_before integer NOT NULL,
    crowd integer,
    worker text NOT NULL,
    started_at timestamptz NOT NULL,
    lease_until timestamptz NOT NULL,
    outcome text CHECK (outcome IN ('completed', 'crashed', 'blocked', 'interrupted', 'lost', 'held')),
    error text,
    ended_at timestamptz,
    events integer NOT NULL DEFAULT 0,
    -- What its events hold, then all that providers reported.
    input_tokens bigint,
    output_tokens bigint,
    tokens bigint,
    cost_usd numeric,
    -- Its result, while it is `held`; and the tool that proved gone, if that is why it is `blocked`.
    held_report jsonb,
    gone_tool text,
    PRIMARY KEY (run_id, try)
) WITH (fillfactor = 70);

CREATE INDEX open_tries ON tries (batch_key) WHERE outcome IS NULL;
CREATE INDEX held_tries ON tries (batch_key) WHERE outcome = 'held';
CREATE INDEX lost_tries ON tries (batch_key, ended_at) WHERE outcome = 'lost';

CREATE TABLE events (
    event_id bigint GENERATED BY DEFAULT AS IDENTITY,
    namespace text NOT NULL,
    run_id bigint NOT NULL,
    try integer NOT NULL,
    seq integer NOT NULL,
    message_type text NOT NULL,
    agent_name text,
    ts timestamptz NOT NULL,
    latency_ms bigint,
    content text,
    content_truncated boolean,
    reasoning text,
    finish_reason text,
    tokens bigint,
    input_tokens bigint,
    output_tokens bigint,
    cache_read_tokens bigint,
    cache_write_tokens bigint,
    reasoning_tokens bigint,
    cached boolean NOT NULL DEFAULT false,
    tool_call_id text,
    tool_name text,
    tool_args text,
    tool_result text,
    tool_result_hash text,
    tool_error text,
    selected_next_agent text,
    selector_reason text,
    eval_meta jsonb,
    cost_usd numeric,
    PRIMARY KEY (run_id, try, seq)
);

-- What `evalyard rescore` made of stored answers. The first result stays in `runs`.
CREATE TABLE scores (
    namespace text COLLATE "C" NOT NULL,
    batch_id text COLLATE "C" NOT NULL,
    run_id bigint NOT NULL REFERENCES runs ON DELETE CASCADE,
    -- The scorer's name, then a hash of its options if it has any.
    scorer text NOT NULL,
    scoring jsonb NOT NULL,
    success boolean,
    score double precision,
    ungradable text,
    scored_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (run_id, scorer),
    CONSTRAINT graded_or_ungradable CHECK ((success IS NULL) = (ungradable IS NOT NULL))
);

CREATE INDEX scores_by_batch ON scores (namespace, batch_id, scorer);

-- A budget that several batches spend from. It outlives them.
CREATE TABLE shared_budgets (
    namespace text COLLATE "C" NOT NULL,
    name text NOT NULL,
    budget jsonb NOT NULL DEFAULT '{}',
    spent_tokens bigint NOT NULL DEFAULT 0,
    spent_usd numeric NOT NULL DEFAULT 0,
    PRIMARY KEY (namespace, name)
);

-- A model server that has limits or has answered 429. Until `throttled_until`, every call to it needs a permit.
CREATE TABLE endpoints (
    namespace text COLLATE "C" NOT NULL,
    endpoint text NOT NULL,
    throttled_until timestamptz,
    -- The batches at work that set limits on it.
    limited_by bigint[] NOT NULL DEFAULT '{}',
    -- What may be sent, as of `refilled_at`.
    request_credit double precision,
    token_credit double precision,
    refilled_at timestamptz NOT NULL DEFAULT now(),
    -- After a 429: no request until then, and from then on this many a second.
    paused_until timestamptz,
    pace double precision,
    PRIMARY KEY (namespace, endpoint)
);

-- What each worker holds or waits for at an endpoint. A row lasts for one lease from `seen_at`.
CREATE TABLE permits (
    namespace text COLLATE "C" NOT NULL,
    endpoint text NOT NULL,
    worker text NOT NULL,
    held integer NOT NULL,
    waiting_since timestamptz,
    seen_at timestamptz NOT NULL,
    PRIMARY KEY (namespace, endpoint, worker)
);

CREATE TABLE cached_replies (
    namespace text COLLATE "C" NOT NULL,
    request_hash text NOT NULL,
    body text NOT NULL,
    stored_at timestamptz NOT NULL,
    PRIMARY KEY (namespace, request_hash)
);

CREATE INDEX cached_replies_by_age ON cached_replies (namespace, stored_at);

-- A batch has one entry, placed when it first finishes and updated in place.
CREATE TABLE history (
    entry_id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    namespace text COLLATE "C" NOT NULL,
    -- NULL in a seeded entry, which names the batch that it was copied from, if any, in `seed_batch_id`.
    batch_id text COLLATE "C",
    seed_batch_id text COLLATE "C",
    gate jsonb,
    profile text NOT NULL,
    scope text NOT NULL,
    label text NOT NULL,
    verdict text NOT NULL CHECK (verdict IN ('PASS', 'WARN', 'HARD-FAIL', 'INCONCLUSIVE')),
    message text NOT NULL,
    baseline_batch_id text,
    finished_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (namespace, batch_id)
);

CREATE INDEX history_by_profile ON history (namespace, profile, entry_id);

-- What `evalyard grounding` found in each completed run.
CREATE TABLE grounding (
    namespace text COLLATE "C" NOT NULL,
    batch_id text COLLATE "C" NOT NULL,
    task_id text COLLATE "C" NOT NULL,
    attempt integer NOT NULL,
    run_id bigint NOT NULL,
    score double precision NOT NULL,
    cited integer NOT NULL,
    cited_and_retrieved integer NOT NULL,
    quotes integer NOT NULL,
    quotes_found integer NOT NULL,
    facts_retrieved double precision,
    facts_cited double precision,
    citations jsonb NOT NULL,
    PRIMARY KEY (namespace, batch_id, task_id, attempt),
    FOREIGN KEY (namespace, batch_id) REFERENCES batches (namespace, batch_id) ON DELETE CASCADE
);

-- A hypothesis about two batches. It outlives them, and keeps the comparison that concluded it.
CREATE TABLE experiments (
    namespace text NOT NULL,
    name text NOT NULL,
    hypothesis text NOT NULL,
    expected text NOT NULL CHECK (expected IN ('better', 'worse')),
    batch_before text NOT NULL,
    batch_after text,
    proposed_at timestamptz NOT NULL DEFAULT now(),
    outcome text CHECK (outcome IN ('supported', 'refuted', 'inconclusive')),
    conclusion text,
    paired jsonb,
    concluded_at timestamptz,
    PRIMARY KEY (namespace, name)
);

-- What a campaign's schedule has done. It is kept here so that a restored cluster starts no round twice.
CREATE TABLE campaigns (
    namespace text COLLATE "C" NOT NULL,
    campaign text NOT NULL,
    -- When the current round was due; NULL for the first.
    round timestamptz,
    schedule text,
    -- Each time of `schedule` up to this one has started its round or been skipped.
    settled_until timestamptz,
    PRIMARY KEY (namespace, campaign)
);

-- Every batch that a campaign has planned, whether or not it ran.
CREATE TABLE campaign_cells (
    cell_key bigint GENERATED ALWAYS AS IDENTITY,
    namespace text COLLATE "C" NOT NULL,
    batch_id text COLLATE "C" NOT NULL,
    campaign text NOT NULL,
    round timestamptz,
    team text NOT NULL,
    model text,
    selection text,
    -- Its place in the current grid; NULL once an edit or a round has replaced it.
    position integer,
    PRIMARY KEY (namespace, batch_id)
);

CREATE INDEX cells_by_campaign ON campaign_cells (namespace, campaign, position);

-- Whether a batch's row of `mv_batch_summary`, which says that it owes this many runs, needs no new count.
CREATE FUNCTION recorded_as_finished(batch bigint, owed bigint) RETURNS boolean
LANGUAGE sql STABLE RETURN (owed = 0
    AND NOT EXISTS (SELECT FROM queue WHERE batch_key = batch OFFSET 0)
    AND NOT EXISTS (SELECT FROM tries WHERE batch_key = batch AND outcome IS NULL OFFSET 0)) IS TRUE;

-- An ordinary table, because row-level security does not apply to a materialized view.
CREATE TABLE mv_batch_summary (
    namespace text COLLATE "C" NOT NULL,
    batch_id text COLLATE "C" NOT NULL,
    team_id text NOT NULL,
    total bigint NOT NULL,
    pending bigint NOT NULL,
    running bigint NOT NULL,
    completed bigint NOT NULL,
    crashed bigint NOT NULL,
    passed bigint,
    excluded bigint NOT NULL,
    pass_at_1 double precision,
    pass_at_1_of_all double precision,
    interval_low double precision,
    interval_high double precision,
    pass_at_k double precision,
    pass_hat_k double precision,
    endings jsonb NOT NULL,
    format_valid bigint NOT NULL,
    tool_errors bigint NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    overhead_tokens bigint NOT NULL,
    total_tokens bigint NOT NULL,
    tokens_incomplete boolean NOT NULL,
    cost_usd double precision,
    verdict text,
    updated_at timestamptz NOT NULL,
    PRIMARY KEY (namespace, batch_id),
    FOREIGN KEY (namespace, batch_id) REFERENCES batches (namespace, batch_id) ON DELETE CASCADE
);
