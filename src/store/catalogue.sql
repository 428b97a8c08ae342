SELECT coalesce(to_jsonb(s), '{}') || jsonb_build_object(
    'batch_key', b.batch_key, 'batch_id', b.batch_id, 'created_at', b.created_at,
    'team', t.name, 'team_id', b.team_id, 'model', b.model_name, 'dataset', d.name,
    'interval', CASE WHEN interval_low IS NOT NULL THEN jsonb_build_object('low', interval_low, 'high', interval_high) END,
    'total_tokens', coalesce(s.total_tokens, 0),
    'recorded_as_finished', recorded_as_finished(b.batch_key, s.pending + s.running))
FROM batches b
-- OFFSET makes each a look-up by key, so that the scan of batches can stop at the limit.
CROSS JOIN LATERAL (SELECT name FROM teams WHERE (namespace, team_id) = ($1, b.team_id) OFFSET 0) t
CROSS JOIN LATERAL (SELECT name FROM datasets WHERE dataset_key = b.dataset_key OFFSET 0) d
LEFT JOIN LATERAL (SELECT * FROM mv_batch_summary WHERE (namespace, batch_id) = ($1, b.batch_id) OFFSET 0) s ON true
WHERE b.namespace = $1
    AND (cardinality($2::text[]) = 0 OR b.batch_id LIKE ANY ($2))
    AND NOT b.batch_id LIKE ANY ($3::text[])
    AND ($4::text IS NULL OR t.name LIKE $4 OR b.team_id LIKE $4)
    AND ($5::text IS NULL OR d.name LIKE $5)
    AND ($6::text IS NULL OR b.model_name LIKE $6)
    AND b.created_at >= coalesce($7::timestamptz, '-infinity') AND b.created_at < coalesce($8::timestamptz, 'infinity')
    AND (b.created_at, b.batch_key) < (coalesce((SELECT created_at FROM batches WHERE batch_key = $9), 'infinity'), coalesce($9, 0))
ORDER BY b.created_at DESC, b.batch_key DESC
LIMIT $10
