WITH batch AS (
    SELECT * FROM batches WHERE batch_key = $1
), run AS MATERIALIZED (
    SELECT task_id, status, success, format_valid, terminated_by, tool_errors, input_tokens, output_tokens,
        total_tokens, cached_replies
    FROM runs
    WHERE namespace = (SELECT namespace FROM batch) AND batch_id = (SELECT batch_id FROM batch)
), totals AS (
    SELECT count(*) FILTER (WHERE status = 'running') AS running,
        count(*) FILTER (WHERE status = 'completed') AS completed,
        count(*) FILTER (WHERE status = 'crashed') AS crashed,
        count(*) FILTER (WHERE success) AS passed,
        count(*) FILTER (WHERE format_valid) AS format_valid,
        coalesce(sum(tool_errors) FILTER (WHERE terminated_by IS NOT NULL), 0) AS tool_errors,
        nullif(sum(cached_replies) FILTER (WHERE terminated_by IS NOT NULL), 0) AS cached_replies,
        greatest(sum(total_tokens - coalesce(input_tokens, 0) - coalesce(output_tokens, 0)), 0) AS undivided,
        coalesce(sum(input_tokens), 0) AS input,
        coalesce(sum(output_tokens), 0) AS output
    FROM run
), in_flight AS (
    SELECT coalesce(sum(input_tokens), 0) AS input, coalesce(sum(output_tokens), 0) AS output
    FROM (
        SELECT input_tokens, output_tokens FROM tries WHERE batch_key = $1 AND outcome IS NULL
        UNION ALL SELECT input_tokens, output_tokens FROM tries WHERE batch_key = $1 AND outcome = 'held'
    ) unsettled
), endings AS (
    SELECT terminated_by, count(*) FROM run WHERE terminated_by IS NOT NULL GROUP BY 1
), tallies AS (
    SELECT passed, completed, count(*) AS tasks
    FROM (
        SELECT count(*) FILTER (WHERE success) AS passed, count(*) AS completed
        FROM run WHERE success IS NOT NULL GROUP BY task_id
    ) task
    GROUP BY 1, 2
)
SELECT to_jsonb(totals) || jsonb_build_object(
    'total', coalesce(imported_runs, task_count::bigint * attempts),
    'attempts', attempts,
    'excluded', excluded,
    'scored', scored,
    'input', totals.input + in_flight.input,
    'output', totals.output + in_flight.output,
    'spent_tokens', spent_tokens,
    'spent_usd', round(spent_usd, 9),
    'usage_incomplete', usage_incomplete,
    'model_calls', jsonb_build_object(
        'answered', calls_answered, 'milliseconds', call_ms, 'byLatency', calls_by_latency, 'errors', call_errors),
    'endings', (SELECT coalesce(jsonb_object_agg(terminated_by, count), '{}') FROM endings),
    'tallies', ARRAY(SELECT jsonb_build_array(passed, completed, tasks) FROM tallies ORDER BY passed, completed))
FROM batch, totals, in_flight
