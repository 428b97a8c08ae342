INSERT INTO mv_batch_summary AS old
SELECT b.namespace, b.batch_id, b.team_id, total, pending, running, completed, crashed, passed, s.excluded,
    "passAt1", "passAt1OfAll", ("interval" ->> 'low')::float8, ("interval" ->> 'high')::float8, "passAtK", "passHatK",
    coalesce(endings, '{}'), "formatValid", "toolErrors",
    (tokens ->> 'input')::bigint, (tokens ->> 'output')::bigint, (tokens ->> 'overhead')::bigint,
    (tokens ->> 'total')::bigint, (tokens ->> 'incomplete')::boolean, "costUsd",
    (SELECT verdict FROM history h WHERE (h.namespace, h.batch_id) = (b.namespace, b.batch_id) AND pending + running = 0),
    now()
FROM batches b, jsonb_to_record($2::jsonb) AS s (
    total bigint, pending bigint, running bigint, completed bigint, crashed bigint, passed bigint, excluded bigint,
    "passAt1" float8, "passAt1OfAll" float8, "interval" jsonb, "passAtK" float8, "passHatK" float8,
    endings jsonb, "formatValid" bigint, "toolErrors" bigint, tokens jsonb, "costUsd" float8)
WHERE b.batch_key = $1
ON CONFLICT (namespace, batch_id) DO UPDATE SET (
    total, pending, running, completed, crashed, passed, pass_at_1, pass_at_1_of_all, interval_low, interval_high,
    pass_at_k, pass_hat_k, endings, format_valid, tool_errors, input_tokens, output_tokens, overhead_tokens,
    total_tokens, tokens_incomplete, cost_usd, verdict, updated_at
) = (
    SELECT total, pending, running, completed, crashed, passed, pass_at_1, pass_at_1_of_all, interval_low, interval_high,
        pass_at_k, pass_hat_k, endings, format_valid, tool_errors, input_tokens, output_tokens, overhead_tokens,
        total_tokens, tokens_incomplete, cost_usd, verdict, updated_at
    FROM (SELECT excluded.*) new
)
WHERE to_jsonb(old) - 'updated_at' <> to_jsonb(excluded.*) - 'updated_at'
