-- Each cell as it was last recorded, and its batch's key if that may be out of date.
SELECT jsonb_agg(jsonb_build_array(jsonb_build_object(
    'team', c.team, 'model', c.model, 'selection', c.selection, 'batchId', batch_id,
    'total', coalesce(total, 0), 'completed', coalesce(completed, 0), 'crashed', coalesce(crashed, 0),
    'passed', coalesce(passed, 0), 'passAt1', pass_at_1, 'verdict', verdict,
    'interval', CASE WHEN interval_low IS NOT NULL THEN jsonb_build_object('low', interval_low, 'high', interval_high) END,
    'tokens', coalesce(total_tokens, 0), 'tokensIncomplete', coalesce(tokens_incomplete, false), 'costUsd', cost_usd
), CASE WHEN NOT recorded_as_finished(batch_key, pending + running) THEN batch_key END) ORDER BY position)
FROM campaign_cells c LEFT JOIN batches USING (namespace, batch_id) LEFT JOIN mv_batch_summary USING (namespace, batch_id)
WHERE (namespace, campaign) = ($1, $2) AND position IS NOT NULL
HAVING count(*) > 0
