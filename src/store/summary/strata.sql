-- The counts of count.sql that rates need, for each value of the label $2.
WITH b AS (
    SELECT * FROM batches WHERE batch_key = $1
), task AS (
    SELECT coalesce((t.labels || listed.labels) ->> $2,
            CASE $2 WHEN 'family' THEN t.family WHEN 'team' THEN coalesce(r.team_id, b.team_id) END) AS value,
        count(*) AS total,
        count(*) FILTER (WHERE status = 'running') AS running,
        count(*) FILTER (WHERE status = 'completed') AS completed,
        count(*) FILTER (WHERE status = 'crashed') AS crashed,
        count(*) FILTER (WHERE success) AS passed,
        count(success) AS scored
    FROM b
    CROSS JOIN LATERAL (SELECT * FROM batch_tasks WHERE batch_key = $1) listed
    CROSS JOIN LATERAL (
        SELECT task_id, family, labels FROM tasks WHERE (dataset_key, position) = (b.dataset_key, listed.position) OFFSET 0
    ) t
    CROSS JOIN generate_series(1, b.attempts) planned
    LEFT JOIN LATERAL (
        SELECT team_id, status, success FROM runs
        WHERE (namespace, batch_id, task_id, attempt) = (b.namespace, b.batch_id, t.task_id, planned) OFFSET 0
    ) r ON true
    WHERE b.imported_runs IS NULL OR r.status IS NOT NULL
    GROUP BY 1, listed.position
), tally AS (
    SELECT value, passed, scored, count(*) AS tasks,
        sum(total) AS total, sum(running) AS running, sum(completed) AS completed, sum(crashed) AS crashed
    FROM task GROUP BY 1, 2, 3
)
SELECT jsonb_build_array(value, jsonb_build_object(
    'total', sum(total), 'running', sum(running), 'completed', sum(completed), 'crashed', sum(crashed),
    'passed', sum(passed * tasks), 'scored', sum(scored) > 0,
    'tallies', coalesce(jsonb_agg(jsonb_build_array(passed, scored, tasks) ORDER BY passed, scored) FILTER (WHERE scored > 0), '[]')))
FROM tally
GROUP BY value
ORDER BY length(substring(value FROM '^[0-9]+')), value
