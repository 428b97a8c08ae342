-- How runs are claimed and how their results are written.
--
-- A worker's whole turn is one call of `worker_commit`. Every function here works under a lock on
-- the batch's row, so that counts are exact and no two of them deadlock.

-- `worker_commit` runs with its owner's rights, so nobody's temporary tables may shadow ours.
SELECT set_config('search_path', format('%I, pg_temp', current_schema()), true);

CREATE FUNCTION lease_length() RETURNS interval LANGUAGE sql IMMUTABLE RETURN interval '20 seconds';

-- The namespace of the role that logged in. NULL for anyone but a tenant.
CREATE FUNCTION tenant_namespace() RETURNS text
LANGUAGE sql STABLE SECURITY DEFINER SET search_path FROM CURRENT
RETURN (SELECT namespace FROM tenants WHERE role_name = session_user);

-- What a worker says of one try. Figures are totals so far, so that a report can be sent twice.
CREATE TYPE try_report AS (
    run_id bigint,
    try integer,
    events integer,
    input_tokens bigint,
    output_tokens bigint,
    tokens bigint,
    cost_usd numeric,
    usage_incomplete boolean,
    answered boolean,
    tool_errors integer,
    cached_replies integer,
    -- By tool: {worked_at, failed_at, doubt}.
    tools jsonb,
    -- The rest is set when the try ends.
    outcome text,
    ended_at timestamptz,
    latency_ms bigint,
    total_turns integer,
    terminated_by text,
    final_answer text,
    format_valid boolean,
    success boolean,
    score double precision,
    error text,
    outage jsonb,
    crowd integer
);

CREATE FUNCTION charge_shared_budget(b batches, tokens bigint, usd numeric) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO shared_budgets AS s (namespace, name, spent_tokens, spent_usd)
    VALUES (b.namespace, b.shared_budget, tokens, usd)
    ON CONFLICT (namespace, name) DO UPDATE SET spent_tokens = s.spent_tokens + tokens, spent_usd = s.spent_usd + usd;
END $$;

-- Records what open tries have spent, and ends those that have an outcome: the run gets its result
-- or goes back to the queue. Reports of tries that are not open are ignored.
CREATE FUNCTION apply_reports(b batches, reports try_report[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    sums record;
BEGIN
    WITH reported AS MATERIALIZED (
        SELECT r.*, t.position, t.attempt, t.started_at, t.crowd AS crowd_before,
            coalesce(r.tokens - coalesce(t.tokens, 0), 0) AS new_tokens,
            r.cost_usd - coalesce(t.cost_usd, 0) AS new_usd,
            c.crashes, c.is_held,
            CASE
                WHEN c.is_held THEN NULL
                WHEN r.outcome = 'completed' THEN 'completed'
                WHEN c.crashes > t.crashes_before AND c.crashes > b.retries THEN 'crashed'
                WHEN r.outcome IS NOT NULL THEN 'pending'
            END AS status
        FROM unnest(reports) r
        -- Fenced by try number, whatever the lease says. OFFSET keeps the planner on the primary key.
        JOIN LATERAL (SELECT * FROM tries WHERE (run_id, try) = (r.run_id, r.try) OFFSET 0) t
            ON t.batch_key = b.batch_key AND t.outcome IS NULL AND t.events <= r.events,
        -- A worker that died with several runs counts against none: they go again, apart.
        LATERAL (
            SELECT t.crashes_before + (r.outcome = 'crashed' OR r.outcome = 'lost' AND r.crowd IS NULL)::int AS crashes,
                r.outcome = 'completed' AND r.tools @? '$.*.doubt ? (@ != null)' AS is_held
        ) c
    ), tried AS (
        UPDATE tries t
        SET input_tokens = r.input_tokens, output_tokens = r.output_tokens, tokens = r.tokens, cost_usd = r.cost_usd,
            events = r.events, error = r.error, ended_at = r.ended_at,
            outcome = CASE WHEN r.is_held THEN 'held' ELSE r.outcome END,
            held_report = CASE WHEN r.is_held THEN to_jsonb(r) END
        FROM reported r
        WHERE (t.run_id, t.try) = (r.run_id, r.try)
    ), ended AS (
        -- Until now the run's overhead and cost were those of its earlier tries.
        UPDATE runs
        SET status = r.status, input_tokens = r.input_tokens, output_tokens = r.output_tokens,
            total_tokens = coalesce(r.input_tokens + r.output_tokens, r.input_tokens, r.output_tokens),
            overhead_tokens = runs.overhead_tokens
                + coalesce(r.tokens, 0) - coalesce(r.input_tokens, 0) - coalesce(r.output_tokens, 0),
            cost_usd = coalesce(runs.cost_usd + r.cost_usd, runs.cost_usd, r.cost_usd),
            tool_errors = r.tool_errors, cached_replies = r.cached_replies,
            latency_ms = r.latency_ms, total_turns = r.total_turns,
            terminated_by = CASE r.status WHEN 'crashed' THEN 'error' ELSE r.terminated_by END,
            final_answer = r.final_answer, format_valid = r.format_valid, success = r.success, score = r.score,
            error = r.error, ended_at = CASE WHEN r.status <> 'pending' THEN r.ended_at END
        FROM reported r
        WHERE runs.run_id = r.run_id AND r.status IS NOT NULL
    ), requeued AS (
        INSERT INTO queue (namespace, batch_key, position, attempt, run_id, tries, crashes, crowd)
        SELECT b.namespace, b.batch_key, position, attempt, run_id, try, crashes, coalesce(crowd, crowd_before)
        FROM reported
        WHERE status = 'pending'
    )
    SELECT count(*) AS reports,
        coalesce(sum(new_tokens), 0) AS tokens,
        sum(new_usd) AS usd,
        bool_or(usage_incomplete) AS usage_incomplete,
        bool_or(answered OR status = 'completed') AS answered,
        count(outcome) AS ended,
        jsonb_agg(tools) FILTER (WHERE tools IS NOT NULL) AS signs,
        count(*) FILTER (WHERE status = 'completed') AS completed,
        count(*) FILTER (WHERE status = 'crashed') AS crashed,
        min(error) FILTER (WHERE status = 'crashed') AS crash,
        (array_agg(outage) FILTER (WHERE outcome = 'blocked'))[1] AS outage,
        bool_or(tokens > 0) FILTER (WHERE outcome = 'blocked') AS outage_cost_tokens,
        bool_or(started_at >= coalesce(b.outage_since, '-infinity'))
            FILTER (WHERE outcome IN ('completed', 'crashed') AND is_held IS NOT TRUE) AS probe_got_through
    INTO sums
    FROM reported;

    UPDATE batches
    SET spent_tokens = spent_tokens + sums.tokens,
        spent_usd = coalesce(spent_usd + sums.usd, spent_usd, sums.usd),
        usage_incomplete = usage_incomplete OR sums.usage_incomplete,
        frozen = frozen OR sums.answered IS TRUE,
        crashes_in_a_row = CASE WHEN sums.completed > 0 THEN 0 ELSE crashes_in_a_row + sums.crashed END,
        last_crash = coalesce(sums.crash, last_crash)
    WHERE batch_key = b.batch_key AND sums.reports > 0;
    IF b.shared_budget IS NOT NULL AND sums.tokens > 0 THEN
        PERFORM charge_shared_budget(b, sums.tokens::bigint, coalesce(sums.usd, 0));
    END IF;

    IF sums.outage IS NOT NULL THEN
        -- Probes grow rarer as the outage lasts, and far rarer if each one is paid for.
        UPDATE batches
        SET outage = sums.outage, outage_since = coalesce(outage_since, now()),
            probe_at = now() + least(
                greatest((now() - outage_since) / 2, interval '5 seconds'),
                CASE WHEN sums.outage_cost_tokens THEN interval '1 hour' ELSE interval '30 seconds' END)
        WHERE batch_key = b.batch_key;
    ELSIF b.outage IS NOT NULL AND sums.probe_got_through AND (NOT b.outage ? 'tool' OR b.halt_after_tool_failures = 0) THEN
        UPDATE batches SET outage = NULL, outage_since = NULL, probe_at = NULL WHERE batch_key = b.batch_key;
    END IF;

    IF sums.ended > 0 THEN
        PERFORM pg_notify('evalyard', b.owner);
    END IF;
    IF sums.signs IS NOT NULL THEN
        PERFORM note_working_tools(b.batch_key, sums.signs);
    END IF;
    IF EXISTS (SELECT FROM tries WHERE batch_key = b.batch_key AND outcome = 'held') THEN
        PERFORM settle_held_tries(b.batch_key);
    END IF;
END $$;

-- Ends the tries of `dead_worker`, or without one those of each worker whose leases have all run out. Taken one
-- by one, a run would seem to have been alone with its worker, and be blamed. An eviction is no run's fault.
CREATE FUNCTION release_lost_tries(key bigint, dead_worker text, cause text, evicted boolean) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off
SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
    b batches;
    lost try_report[];
BEGIN
    SELECT * INTO b FROM batches WHERE batch_key = key FOR NO KEY UPDATE;
    SELECT array_agg(jsonb_populate_record(NULL::try_report, to_jsonb(t) || jsonb_build_object(
        'usage_incomplete', true,
        'ended_at', now(),
        'outcome', CASE WHEN evicted THEN 'interrupted' ELSE 'lost' END,
        'error', coalesce(cause, format('worker %s stopped answering', worker)),
        -- Narrowed by eighths, so that a thousand runs need not each go alone.
        'crowd', CASE WHEN held > 1 AND NOT evicted THEN greatest(held / 8, 1) END)))
    INTO lost
    FROM (
        SELECT *, count(*) OVER its_worker AS held, max(lease_until) OVER its_worker AS last_lease
        FROM tries
        WHERE batch_key = key AND outcome IS NULL
        WINDOW its_worker AS (PARTITION BY worker)
    ) t
    WHERE coalesce(
        worker = dead_worker,
        -- Nobody could renew a lease while the database was down.
        last_lease < now() AND pg_postmaster_start_time() + lease_length() < now());
    IF lost IS NOT NULL THEN
        PERFORM apply_reports(b, lost);
    END IF;
END $$;

CREATE FUNCTION reaches(budget jsonb, tokens bigint, usd numeric) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN (tokens >= (budget -> 'tokens')::numeric OR usd >= (budget -> 'usd')::numeric) IS TRUE;

-- Which of the batch's budgets is spent, if any is.
CREATE FUNCTION spent_budget(b batches) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF reaches(b.budget, b.spent_tokens + b.guessed_tokens, coalesce(b.spent_usd, 0) + b.guessed_usd) THEN
        RETURN 'budget';
    ELSIF b.shared_budget IS NULL THEN
        RETURN NULL;
    END IF;
    RETURN (
        SELECT 'shared_budget' FROM shared_budgets
        WHERE (namespace, name) = (b.namespace, b.shared_budget) AND reaches(budget, spent_tokens, spent_usd));
END $$;

-- Why no run of the batch may start now, or NULL if one may.
CREATE FUNCTION hindrance(b batches) RETURNS text LANGUAGE sql STABLE RETURN CASE
    WHEN b.paused THEN 'paused'
    WHEN spent_budget(b) IS NOT NULL THEN spent_budget(b)
    WHEN b.halt_after_crashes > 0 AND b.crashes_in_a_row >= b.halt_after_crashes THEN 'halted'
    WHEN b.probe_at > now() THEN 'outage'
END;

-- The position of the task that next tries an endpoint which is out. Tasks take turns, so that a few which always
-- fail cannot keep the rest waiting.
CREATE FUNCTION next_probe(key bigint, first_task integer, last_task integer) RETURNS integer LANGUAGE sql STABLE
RETURN coalesce(
    (SELECT position FROM queue q
     WHERE batch_key = key AND position BETWEEN first_task AND last_task
         AND NOT EXISTS (SELECT FROM queue WHERE (batch_key, position) = (key, q.position) AND tries > 0 OFFSET 0)
     ORDER BY position LIMIT 1),
    (SELECT position FROM queue
     WHERE batch_key = key AND position BETWEEN first_task AND last_task
     GROUP BY position ORDER BY max(tries), position LIMIT 1));

-- Claims runs of the tasks from position `first_task` to `last_task`, for one of `workers` that share
-- the batch's parallelism.
CREATE FUNCTION claim_runs(b batches, claimant text, first_task integer, last_task integer, workers integer)
RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    in_flight integer;
    held integer;
    held_crowd integer;
    room integer;
    claims jsonb;
BEGIN
    SELECT count(*), count(*) FILTER (WHERE worker = claimant), min(crowd) FILTER (WHERE worker = claimant)
    INTO in_flight, held, held_crowd
    FROM tries
    WHERE batch_key = b.batch_key AND outcome IS NULL;

    room := least(
        CASE WHEN b.outage IS NULL THEN b.parallelism ELSE 1 END - in_flight,
        (b.parallelism + workers - 1) / workers - held);
    IF room <= 0 THEN
        RETURN NULL;
    ELSIF b.outage IS NOT NULL THEN
        first_task := next_probe(b.batch_key, first_task, last_task);
    END IF;

    WITH next AS (
        SELECT ctid, held + row_number() OVER so_far AS would_hold, least(held_crowd, min(crowd) OVER so_far) AS may_hold
        FROM (
            SELECT ctid, * FROM queue
            WHERE batch_key = b.batch_key AND position BETWEEN first_task AND last_task
            ORDER BY position, attempt
            LIMIT room
        ) head
        WINDOW so_far AS (ORDER BY position, attempt)
    ), taken AS (
        DELETE FROM queue
        WHERE ctid = ANY (ARRAY(SELECT ctid FROM next WHERE (would_hold > may_hold) IS NOT TRUE))
        RETURNING *
    ), claimed AS MATERIALIZED (
        SELECT coalesce(q.run_id, nextval('runs_run_id_seq')) AS run_id, q.tries + 1 AS try, q.position, q.attempt,
            q.crashes, q.crowd, t.task_id, t.task
        FROM taken q,
        LATERAL (SELECT task_id, task_json(tasks) AS task FROM tasks
                 WHERE (dataset_key, position) = (b.dataset_key, q.position) OFFSET 0) t
    ), started AS (
        INSERT INTO runs (run_id, namespace, batch_id, team_id, dataset_key, task_id, attempt, model_name,
            temperature, seed, max_messages, scored, status, try, started_at, overhead_tokens)
        SELECT run_id, b.namespace, b.batch_id, b.team_id, b.dataset_key, task_id, attempt, b.model_name,
            b.temperature, b.seed + attempt - 1, b.max_messages, b.scored, 'running', 1, now(), 0
        FROM claimed
        WHERE try = 1
    ), restarted AS (
        UPDATE runs
        SET status = 'running', try = c.try, started_at = now(),
            overhead_tokens = overhead_tokens + coalesce(total_tokens, 0),
            total_tokens = NULL, input_tokens = NULL, output_tokens = NULL, tool_errors = NULL, latency_ms = NULL,
            cached_replies = NULL, error = NULL
        FROM claimed c
        WHERE runs.run_id = c.run_id AND c.try > 1
    ), opened AS (
        INSERT INTO tries (namespace, batch_key, run_id, try, position, attempt, crashes_before, crowd, worker,
            started_at, lease_until)
        SELECT b.namespace, b.batch_key, run_id, try, position, attempt, crashes, crowd, claimant,
            now(), now() + lease_length()
        FROM claimed
    )
    SELECT jsonb_agg(jsonb_build_object('run_id', run_id, 'try', try, 'attempt', attempt, 'task', task))
    INTO claims
    FROM claimed;

    IF claims IS NOT NULL THEN
        PERFORM pg_notify('evalyard', b.owner);
    END IF;
    RETURN claims;
END $$;

-- A task as the worker reads it.
CREATE FUNCTION task_json(t tasks) RETURNS jsonb LANGUAGE sql STABLE RETURN jsonb_build_object(
    'id', t.task_id, 'question', t.question, 'gold', t.gold, 'family', t.family, 'labels', t.labels,
    'file_name', t.file_name, 'requires_web', t.requires_web, 'annotator_meta', t.annotator_meta,
    'attachments', t.attachments, 'database', t.database, 'documents', t.documents, 'corpus', t.corpus,
    'unreadable', t.unreadable);

-- Renews the leases of the tries in `holding`, and returns those of them that the worker has lost.
CREATE FUNCTION renew_leases(b batches, claimant text, holding jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    unheard_of try_report[];
    lost jsonb;
BEGIN
    -- The reply that granted these never reached the worker.
    SELECT array_agg(jsonb_populate_record(NULL::try_report, to_jsonb(t) || '{"outcome": "interrupted"}'
        || jsonb_build_object('usage_incomplete', false, 'ended_at', now())))
    INTO unheard_of
    FROM tries t
    WHERE batch_key = b.batch_key AND outcome IS NULL AND worker = claimant
        AND jsonb_build_array(run_id, try) NOT IN (SELECT jsonb_array_elements(holding));
    IF unheard_of IS NOT NULL THEN
        PERFORM apply_reports(b, unheard_of);
    END IF;

    WITH open AS (
        UPDATE tries SET lease_until = now() + lease_length()
        WHERE batch_key = b.batch_key AND outcome IS NULL AND worker = claimant
        RETURNING jsonb_build_array(run_id, try) AS id
    )
    SELECT jsonb_agg(id) INTO lost FROM (SELECT jsonb_array_elements(holding) AS id EXCEPT SELECT id FROM open) ids;
    RETURN lost;
END $$;

-- One turn of a worker: stores its events and reports, renews its leases if `holding` is given, and
-- claims more runs if `workers` is. Its model calls get their permits here too.
--
-- A plan is cached for the whole session, often from when the tables were empty, so the planner is
-- left no choice but the indexes.
CREATE FUNCTION worker_commit(
    key bigint, wanted_by text, claimant text, first_task integer, last_task integer,
    new_events json, reports json, holding jsonb, workers integer, calls jsonb
) RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off
SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
    b batches;
    reported try_report[] := ARRAY(SELECT r FROM json_populate_recordset(NULL::try_report, reports) r);
    lost jsonb;
    claims jsonb;
BEGIN
    SELECT * INTO b FROM batches
    WHERE batch_key = key AND (pg_has_role(session_user, current_user, 'MEMBER') OR namespace = tenant_namespace())
    FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN '{"batch": "gone"}';
    END IF;

    IF calls ? 'counts' THEN
        PERFORM count_calls(b, calls);
    END IF;
    IF cardinality(reported) > 0 THEN
        INSERT INTO events
        SELECT nextval('events_event_id_seq'), b.namespace, run_id, try, seq, message_type, agent_name, ts, latency_ms,
            content, content_truncated, reasoning, finish_reason, tokens, input_tokens, output_tokens,
            cache_read_tokens, cache_write_tokens, reasoning_tokens, cached IS TRUE,
            tool_call_id, tool_name, tool_args, tool_result, tool_result_hash, tool_error,
            selected_next_agent, selector_reason, eval_meta, cost_usd
        FROM json_populate_recordset(NULL::events, new_events) e
        WHERE (SELECT batch_key = key AND outcome IS NULL AND events < e.seq
               FROM tries WHERE (run_id, try) = (e.run_id, e.try));

        PERFORM apply_reports(b, reported);
    END IF;
    SELECT * INTO b FROM batches WHERE batch_key = key;

    IF holding IS NOT NULL THEN
        lost := renew_leases(b, claimant, holding);
        -- No operator watches over the commands that share a batch, so they watch over each other.
        IF b.owner = 'local' THEN
            PERFORM release_lost_tries(key, NULL, NULL, false);
            SELECT * INTO b FROM batches WHERE batch_key = key;
        END IF;
    END IF;
    IF b.owner = wanted_by AND hindrance(b) IS NULL AND workers IS NOT NULL THEN
        claims := claim_runs(b, claimant, first_task, last_task, workers);
    END IF;

    RETURN jsonb_build_object(
        'claims', coalesce(claims, '[]'),
        'lost', coalesce(lost, '[]'),
        'settings_version', b.settings_version,
        'crowded', CASE WHEN holding IS NOT NULL THEN
            (SELECT count(*) FROM pg_stat_get_backend_idset()) > 0.6 * current_setting('max_connections')::integer END,
        'calls', answer_calls(b, claimant, calls),
        'batch', CASE
            WHEN b.owner IS DISTINCT FROM wanted_by THEN 'unwanted'
            WHEN hindrance(b) IS NOT NULL THEN 'hindered'
            WHEN EXISTS (SELECT FROM queue WHERE batch_key = key AND position BETWEEN first_task AND last_task)
                THEN 'queued'
            ELSE 'drained'
        END);
END $$;

REVOKE ALL ON FUNCTION charge_shared_budget, apply_reports, release_lost_tries, claim_runs, renew_leases, worker_commit
FROM PUBLIC;
