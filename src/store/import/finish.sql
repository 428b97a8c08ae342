-- Fills in what the imported batch's runs lack from their events, gives each run its one try, and adds up the spending.
WITH traced AS (
    SELECT run_id, e.* FROM runs r, LATERAL (
        SELECT count(*) AS events, count(*) FILTER (WHERE message_type = 'tool_error') AS errors,
            sum(tokens) AS total, sum(input_tokens) AS input, sum(output_tokens) AS output
        FROM events WHERE run_id = r.run_id
    ) e
    WHERE (namespace, batch_id) = ($1, $2)
), run AS (
    UPDATE runs r
    SET tool_errors = coalesce(tool_errors, errors),
        input_tokens = coalesce(input_tokens, input), output_tokens = coalesce(output_tokens, output),
        total_tokens = coalesce(total_tokens, input_tokens + output_tokens, total, input + output)
    FROM traced WHERE r.run_id = traced.run_id
    RETURNING r.*, traced.events
), tried AS (
    INSERT INTO tries (namespace, batch_key, run_id, try, position, attempt, crashes_before, worker, started_at,
        lease_until, outcome, error, ended_at, events, input_tokens, output_tokens, tokens, cost_usd)
    SELECT $1, $3, run_id, 1, (SELECT position FROM tasks WHERE (dataset_key, task_id) = (run.dataset_key, run.task_id)),
        attempt, 0, 'import', started_at, started_at,
        CASE WHEN status IN ('completed', 'crashed') THEN status ELSE 'lost' END,
        error, ended_at, events, input_tokens, output_tokens, total_tokens + coalesce(overhead_tokens, 0), cost_usd
    FROM run
)
UPDATE batches SET (spent_tokens, spent_usd, usage_incomplete) = (
    SELECT coalesce(sum(total_tokens), 0) + coalesce(sum(overhead_tokens), 0), sum(cost_usd),
        bool_or(total_tokens IS NULL OR overhead_tokens IS NULL)
    FROM run)
WHERE batch_key = $3
