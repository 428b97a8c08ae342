-- The tasks of the batch $1 between the tasks $4 and $5, each with the states of its attempts.
WITH dataset AS (
    SELECT dataset_key AS key FROM batches WHERE batch_key = $1
)
SELECT jsonb_build_object(
    'task_id', t.task_id, 'question', left(t.question, 300), 'gold_answer', left(t.gold_answer, 100),
    'attempts', ARRAY(
        SELECT jsonb_build_array(attempt, run_state(status, success, format_valid)) FROM runs
        WHERE (namespace, batch_id, task_id) = ($2, $3, t.task_id) ORDER BY attempt))
FROM batch_tasks listed
-- OFFSET makes each a look-up by key, so that the scan can stop at the limit.
CROSS JOIN LATERAL (
    SELECT task_id, question, gold_answer, family, labels FROM tasks
    WHERE (dataset_key, position) = ((SELECT key FROM dataset), listed.position) OFFSET 0
) t
WHERE listed.batch_key = $1
    AND listed.position > coalesce((SELECT position FROM tasks WHERE (dataset_key, task_id) = ((SELECT key FROM dataset), $4)), -1)
    AND listed.position < coalesce((SELECT position FROM tasks WHERE (dataset_key, task_id) = ((SELECT key FROM dataset), $5)), 2147483647)
    AND ($7::text IS NULL OR coalesce((t.labels || listed.labels) ->> $7, CASE $7 WHEN 'family' THEN t.family END) = $8)
    AND (cardinality($6::text[]) = 0 OR EXISTS (
        SELECT FROM runs
        WHERE (namespace, batch_id, task_id) = ($2, $3, t.task_id) AND run_state(status, success, format_valid) = ANY ($6)
        OFFSET 0))
