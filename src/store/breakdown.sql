WITH run AS MATERIALIZED (
    SELECT run_id, try, team_id, status, latency_ms FROM runs WHERE (namespace, batch_id) = ($1, $2)
), step AS (
    SELECT agent_name, tool_name, message_type, count(*) AS events, sum(e.latency_ms) AS latency_ms,
        count(e.latency_ms) AS timed, sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens,
        sum(tokens) AS tokens, sum(cost_usd) AS cost_usd
    FROM run, LATERAL (
        SELECT agent_name, tool_name, message_type, latency_ms, input_tokens, output_tokens, tokens, cost_usd
        FROM events WHERE (run_id, try) = (run.run_id, run.try) OFFSET 0
    ) e
    GROUP BY 1, 2, 3
), agent AS (
    SELECT agent_name AS agent,
        coalesce(sum(events) FILTER (WHERE message_type IN ('agent_message', 'evaluator_score')), 0) AS messages,
        coalesce(sum(events) FILTER (WHERE message_type = 'tool_call'), 0) AS tool_calls,
        sum(input_tokens) AS input_tokens, sum(output_tokens) AS output_tokens, sum(tokens) AS tokens,
        round(sum(cost_usd), 9) AS cost_usd
    FROM step WHERE agent_name <> 'user' GROUP BY 1
), tool AS (
    SELECT tool_name AS tool, sum(events) AS calls,
        coalesce(sum(events) FILTER (WHERE message_type = 'tool_error'), 0) AS errors,
        sum(latency_ms) / nullif(sum(timed), 0) AS mean_latency_ms
    FROM step WHERE message_type IN ('tool_result', 'tool_error') AND tool_name IS NOT NULL GROUP BY 1
), latency AS (
    SELECT percentile_disc(ARRAY[0.5, 0.9, 0.95, 0.99, 1]) WITHIN GROUP (ORDER BY latency_ms) AS at
    FROM run WHERE status = 'completed'
)
SELECT jsonb_build_object(
    'created_at', created_at,
    'dataset', (SELECT name FROM datasets WHERE dataset_key = b.dataset_key),
    'model', model_name,
    'teams', coalesce((SELECT array_agg(DISTINCT team_id) FROM run), ARRAY[team_id]),
    'traces_pruned_at', traces_pruned_at,
    'latency_ms', (
        SELECT jsonb_build_object('p50', at[1], 'p90', at[2], 'p95', at[3], 'p99', at[4], 'max', at[5])
        FROM latency WHERE at[1] IS NOT NULL),
    'agents', ARRAY(SELECT to_jsonb(a) FROM agent a ORDER BY tokens DESC NULLS LAST, agent),
    'tools', ARRAY(
        SELECT to_jsonb(t) || jsonb_build_object('error_rate', errors::float8 / calls) FROM tool t ORDER BY calls DESC, tool))
FROM batches b
WHERE (namespace, batch_id) = ($1, $2)
