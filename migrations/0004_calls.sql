-- What workers share about their model calls: permits, counters and cached replies. All of it happens
-- inside `worker_commit`, which locks the batch, then its shared budget, then endpoints by name.

-- What a worker says of one endpoint.
CREATE TYPE permit_request AS (
    endpoint text,
    -- Totals, so that a grant which never arrived is given back by the next request.
    held integer,
    waiting integer,
    -- A guess for each waiting call, and by how much the calls that have ended exceeded theirs.
    tokens_each double precision,
    tokens_owed double precision,
    -- After a 429: the wait that the server asked for, and how many of the refused calls had a permit.
    pause_seconds double precision,
    refusals integer
);

-- Slows the endpoint after a 429. The first pace is half of what the batch was sending; after that each
-- refusal takes off a share, so that a server which refuses at random cannot bring it to a halt.
CREATE FUNCTION slowed_down(e endpoints, b batches, r permit_request) RETURNS endpoints LANGUAGE plpgsql AS $$
BEGIN
    IF e.pace IS NULL THEN
        SELECT count(*) / 2.0 / coalesce(greatest(b.call_ms, 1) / 1000.0 / nullif(b.calls_answered, 0), 1)
        INTO e.pace
        FROM tries WHERE batch_key = b.batch_key AND outcome IS NULL;
        r.pause_seconds := greatest(r.pause_seconds, 1);
    END IF;
    e.pace := greatest(e.pace * 0.85 ^ least(r.refusals, 4), 1);
    e.paused_until := greatest(e.paused_until, e.refilled_at + least(r.pause_seconds, 60) * interval '1 second');
    RETURN e;
END $$;

-- Lets some of a worker's waiting calls start, and says when to ask for the rest. Workers take turns: one
-- leaves a permit for each that has waited longer.
CREATE FUNCTION grant_permits(b batches, claimant text, r permit_request) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    -- Credit gathers for this many seconds, so that a worker which asks late loses nothing.
    burst CONSTANT double precision := 0.5;
    e endpoints;
    moment timestamptz;
    elapsed double precision;
    request_rate double precision;
    token_rate double precision;
    concurrency integer;
    in_line_since timestamptz;
    others record;
    granted integer := 0;
    ahead integer;
BEGIN
    INSERT INTO endpoints (namespace, endpoint) VALUES (b.namespace, r.endpoint) ON CONFLICT DO NOTHING;
    SELECT * INTO e FROM endpoints WHERE (namespace, endpoint) = (b.namespace, r.endpoint) FOR UPDATE;
    moment := clock_timestamp();

    -- The strictest limits among the batches at work hold for all. A burst must fit into the minute too.
    SELECT coalesce(array_agg(batch_key), '{}'),
        min((limits -> r.endpoint ->> 'requestsPerMinute')::integer) / (60 + burst),
        min((limits -> r.endpoint ->> 'tokensPerMinute')::integer) / (60 + burst),
        min((limits -> r.endpoint ->> 'concurrency')::integer)
    INTO e.limited_by, request_rate, token_rate, concurrency
    FROM batches limiting
    WHERE batch_key = ANY (e.limited_by || b.batch_key) AND limits ? r.endpoint
        AND EXISTS (SELECT FROM tries WHERE batch_key = limiting.batch_key AND outcome IS NULL AND lease_until > moment);

    DELETE FROM permits WHERE (namespace, endpoint) = (b.namespace, r.endpoint) AND seen_at < moment - lease_length();
    SELECT waiting_since INTO in_line_since
    FROM permits WHERE (namespace, endpoint, worker) = (b.namespace, r.endpoint, claimant);
    -- A worker that waits asks at least every two seconds, so one that has not is out of the line.
    SELECT coalesce(sum(held), 0) AS held,
        count(waiting_since) FILTER (WHERE seen_at > moment - interval '3 seconds') AS waiting,
        count(*) FILTER (
            WHERE seen_at > moment - interval '3 seconds' AND waiting_since < coalesce(in_line_since, moment)) AS ahead
    INTO others
    FROM permits WHERE (namespace, endpoint) = (b.namespace, r.endpoint) AND worker <> claimant;

    -- The pace doubles every three seconds for as long as it holds calls back, and ends 30 seconds after a 429.
    elapsed := greatest(extract(epoch FROM moment - greatest(e.refilled_at, e.paused_until)), 0);
    e.refilled_at := moment;
    IF e.paused_until < moment - interval '30 seconds' THEN
        e.pace := NULL;
    ELSIF e.pace < 1e6 AND (in_line_since IS NOT NULL OR others.waiting > 0) THEN
        e.pace := e.pace * 2 ^ (elapsed / 3);
    END IF;
    IF r.pause_seconds IS NOT NULL THEN
        e := slowed_down(e, b, r);
    END IF;
    request_rate := least(request_rate, e.pace);

    -- Without a rate there is no credit, and NULL drops out of `least` and `greatest`.
    e.request_credit := CASE WHEN request_rate IS NOT NULL THEN
        least(coalesce(e.request_credit + elapsed * request_rate, 1), 1 + burst * request_rate) END;
    e.token_credit := CASE WHEN token_rate IS NOT NULL THEN
        least(coalesce(e.token_credit + elapsed * token_rate, 0), burst * token_rate) - r.tokens_owed END;
    IF (e.paused_until > moment) IS NOT TRUE AND spent_budget(b) IS NULL THEN
        -- A call may take more tokens than there is credit for; the next then waits until the debt is paid.
        granted := greatest(0, least(r.waiting, least(
            floor(e.request_credit),
            floor(e.token_credit / r.tokens_each) + 1,
            concurrency - others.held - r.held) - others.ahead));
    END IF;

    UPDATE endpoints
    SET limited_by = e.limited_by, refilled_at = moment, pace = e.pace, paused_until = e.paused_until,
        request_credit = e.request_credit - granted, token_credit = e.token_credit - granted * r.tokens_each,
        throttled_until = greatest(
            e.paused_until + interval '30 seconds', CASE WHEN e.limited_by <> '{}' THEN moment + lease_length() END)
    WHERE (namespace, endpoint) = (b.namespace, r.endpoint)
    RETURNING * INTO e;
    INSERT INTO permits
    VALUES (b.namespace, r.endpoint, claimant, r.held + granted, CASE
        WHEN granted = r.waiting THEN NULL WHEN granted > 0 THEN moment ELSE coalesce(in_line_since, moment) END, moment)
    ON CONFLICT (namespace, endpoint, worker)
    DO UPDATE SET (held, waiting_since, seen_at) = (excluded.held, excluded.waiting_since, excluded.seen_at);

    ahead := CASE WHEN granted > 0 THEN others.waiting ELSE others.ahead END;
    RETURN jsonb_build_object('endpoint', r.endpoint, 'granted', granted, 'ask_after_seconds', least(2, greatest(
        0.01,
        extract(epoch FROM e.paused_until - moment),
        (ahead + 1 - e.request_credit) / request_rate,
        (ahead * r.tokens_each - e.token_credit) / token_rate,
        CASE WHEN concurrency - others.held - r.held - granted <= ahead THEN 0.05 + 0.015 * ahead END)));
END $$;

-- Adds to the batch's counters.
CREATE FUNCTION count_calls(b batches, calls jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    counts jsonb := calls -> 'counts';
    tokens bigint := calls -> 'guessed_tokens';
    usd numeric := calls -> 'guessed_usd';
BEGIN
    -- The probes of an outage are left out, so that the status of a blocked batch stays as it is.
    IF b.outage IS NOT NULL AND (counts -> 'answered')::bigint = 0 THEN
        RETURN;
    END IF;
    UPDATE batches
    SET calls_answered = calls_answered + (counts -> 'answered')::bigint,
        call_ms = call_ms + (counts -> 'milliseconds')::bigint,
        calls_by_latency = ARRAY(
            SELECT coalesce(before, 0) + coalesce(added::bigint, 0)
            FROM ROWS FROM (unnest(calls_by_latency), jsonb_array_elements(counts -> 'byLatency')) AS bucket (before, added)),
        call_errors = CASE WHEN NOT counts ? 'errors' THEN call_errors ELSE call_errors || (
            SELECT jsonb_object_agg(key, value::bigint + coalesce((call_errors -> key)::bigint, 0))
            FROM jsonb_each(counts -> 'errors')) END,
        guessed_tokens = guessed_tokens + tokens,
        guessed_usd = guessed_usd + usd
    WHERE batch_key = b.batch_key;
    IF b.shared_budget IS NOT NULL AND tokens > 0 THEN
        PERFORM charge_shared_budget(b, tokens, usd);
    END IF;
END $$;

-- Stores the replies in `remember`, and returns those of the requests in `recall`.
CREATE FUNCTION use_reply_cache(b batches, remember jsonb, recall jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    oldest CONSTANT timestamptz := now() - interval '30 days';
BEGIN
    IF remember IS NOT NULL THEN
        INSERT INTO cached_replies AS stored
        SELECT b.namespace, key, value, now() FROM jsonb_each_text(remember) ORDER BY key
        ON CONFLICT (namespace, request_hash) DO UPDATE SET body = excluded.body, stored_at = now()
        WHERE stored.stored_at < oldest;

        DELETE FROM cached_replies WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM cached_replies WHERE namespace = b.namespace AND stored_at < oldest
            LIMIT 100 FOR UPDATE SKIP LOCKED));
    END IF;
    RETURN (
        SELECT jsonb_object_agg(request_hash, body) FROM cached_replies
        WHERE namespace = b.namespace AND request_hash = ANY (ARRAY(SELECT jsonb_array_elements_text(recall)))
            AND stored_at >= oldest);
END $$;

-- Answers what a worker asks for its calls, and tells it which of its next ones need a permit.
CREATE FUNCTION answer_calls(b batches, claimant text, calls jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    r permit_request;
    grants jsonb := '[]';
    recalled jsonb;
BEGIN
    IF calls ? 'permits' THEN
        FOR r IN SELECT * FROM jsonb_populate_recordset(NULL::permit_request, calls -> 'permits') ORDER BY endpoint LOOP
            grants := grants || grant_permits(b, claimant, r);
        END LOOP;
    END IF;
    IF calls ?| '{remember, recall}' THEN
        recalled := use_reply_cache(b, calls -> 'remember', calls -> 'recall');
    END IF;
    RETURN jsonb_build_object(
        'grants', grants,
        'recalled', coalesce(recalled, '{}'),
        'exhausted', spent_budget(b) IS NOT NULL,
        'budgeted', b.budget IS NOT NULL OR b.shared_budget IS NOT NULL,
        'throttled', ARRAY(
            SELECT jsonb_object_keys(b.limits)
            UNION ALL
            SELECT endpoint FROM endpoints WHERE namespace = b.namespace AND throttled_until > now()));
END $$;

REVOKE ALL ON FUNCTION slowed_down, grant_permits, count_calls, use_reply_cache, answer_calls FROM PUBLIC;
