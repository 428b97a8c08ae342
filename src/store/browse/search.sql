-- Searches for $6 in the $5 runs that follow attempt $4 at the task $3.
WITH run AS MATERIALIZED (
    SELECT *, row_number() OVER (ORDER BY task_id, attempt) AS place FROM (
        SELECT run_id, try, task_id, attempt, run_state(status, success, format_valid) AS state FROM runs
        WHERE (namespace, batch_id) = ($1, $2) AND task_id >= $3 AND (task_id <> $3 OR attempt > $4)
        ORDER BY task_id, attempt LIMIT $5
    ) next
)
SELECT to_jsonb(run) || jsonb_build_object('found', found)
FROM run LEFT JOIN LATERAL (
    SELECT jsonb_build_object('seq', seq, 'agent_name', agent_name, 'tool_name', tool_name,
        'excerpt', concat(CASE WHEN start > 1 THEN '…' END, substr(said, start, size),
            CASE WHEN length(said) >= start + size THEN '…' END)) AS found
    FROM events,
        LATERAL (SELECT concat_ws(' ', content, reasoning, tool_name, tool_args, tool_result, tool_error, selector_reason) AS said) s,
        LATERAL (SELECT strpos(lower(said), lower($6)) AS at) a,
        LATERAL (SELECT greatest(at - 80, 1) AS start, 240 + length($6) AS size) excerpt
    WHERE (run_id, try) = (run.run_id, run.try) AND at > 0
    ORDER BY seq LIMIT 1
) first ON true
WHERE found IS NOT NULL OR place = (SELECT max(place) FROM run)
ORDER BY place
