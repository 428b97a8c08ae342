WITH wanted AS (
    SELECT cell ->> 1 AS batch_id, cell -> 0 AS place, position::int
    FROM jsonb_array_elements($4::jsonb) WITH ORDINALITY AS listed (cell, position)
), replaced AS (
    UPDATE campaign_cells SET position = NULL
    WHERE (namespace, campaign) = ($1, $2) AND position IS NOT NULL AND batch_id NOT IN (SELECT batch_id FROM wanted)
)
INSERT INTO campaign_cells (namespace, campaign, round, batch_id, team, model, selection, position)
SELECT $1, $2, $3::timestamptz, batch_id, place ->> 'team', place ->> 'model', place ->> 'selection', position
FROM wanted
WHERE NOT EXISTS (
    SELECT FROM campaign_cells c WHERE (c.namespace, c.batch_id, c.position) = ($1, wanted.batch_id, wanted.position)
)
ON CONFLICT (namespace, batch_id) DO UPDATE SET position = excluded.position
