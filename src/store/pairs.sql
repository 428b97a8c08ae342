-- The batches $2 and $3, task by task. A task is the same if its id, question and gold are.
WITH tally AS (
    SELECT batch_id, dataset_key, task_id, count(*) FILTER (WHERE success) AS passed, count(*) AS completed,
        avg(total_tokens + coalesce(overhead_tokens, 0)) AS tokens, avg(cost_usd) AS usd, avg(latency_ms) AS latency_ms
    FROM runs WHERE namespace = $1 AND batch_id IN ($2, $3) AND success IS NOT NULL
    GROUP BY 1, 2, 3
), pair AS (
    SELECT task_id,
        coalesce(max(passed) FILTER (WHERE batch_id = $2), 0) AS passed_before,
        coalesce(max(completed) FILTER (WHERE batch_id = $2), 0) AS completed_before,
        coalesce(max(passed) FILTER (WHERE batch_id = $3), 0) AS passed_after,
        coalesce(max(completed) FILTER (WHERE batch_id = $3), 0) AS completed_after,
        max(tokens) FILTER (WHERE batch_id = $2) AS tokens_before, max(tokens) FILTER (WHERE batch_id = $3) AS tokens_after,
        max(usd) FILTER (WHERE batch_id = $2) AS usd_before, max(usd) FILTER (WHERE batch_id = $3) AS usd_after,
        max(latency_ms) FILTER (WHERE batch_id = $2) AS latency_before,
        max(latency_ms) FILTER (WHERE batch_id = $3) AS latency_after
    FROM tally
    GROUP BY task_id, (SELECT hashtextextended(question, hashtext(coalesce(gold_answer, ''))) FROM tasks t
                       WHERE (t.dataset_key, t.task_id) = (tally.dataset_key, tally.task_id))
)
