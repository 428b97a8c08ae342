-- Tells a tool that is gone from a call that failed, across all the workers of a batch.
--
-- A 500 or a timeout may be either. A completed run never changes, so the result of a try that met one is held, and
-- stored or dropped once other tasks have shown which it was.

CREATE FUNCTION note_working_tools(key bigint, signs jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    news jsonb;
BEGIN
    SELECT jsonb_object_agg(tool, worked_at) INTO news
    FROM batches, (
        SELECT tool, max((seen ->> 'worked_at')::timestamptz) AS worked_at
        FROM jsonb_array_elements(signs) AS of_one_try, jsonb_each(of_one_try) AS sign (tool, seen)
        GROUP BY tool
    ) latest
    WHERE batch_key = key AND worked_at > coalesce((tools_worked_at ->> tool)::timestamptz, '-infinity');

    UPDATE batches SET tools_worked_at = tools_worked_at || news WHERE batch_key = key AND news IS NOT NULL;
    UPDATE batches SET outage = NULL, outage_since = NULL, probe_at = NULL
    WHERE batch_key = key AND news ? (outage ->> 'tool');
END $$;

-- Completes the held tries whose tools have worked since, and sends back those of a tool that is gone. None stays held
-- once the batch owes nothing else.
CREATE FUNCTION settle_held_tries(key bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    b batches;
    is_last_word boolean := recorded_as_finished(key, 0);
    settled try_report[];
BEGIN
    SELECT * INTO b FROM batches WHERE batch_key = key;
    WITH held AS (
        SELECT run_id, try, position, held_report FROM tries WHERE batch_key = key AND outcome = 'held'
    ), doubts AS (
        SELECT run_id, position, tool, seen ->> 'doubt' AS doubt, worked_at, spared_at
        FROM held, jsonb_each(held_report -> 'tools') AS sign (tool, seen), LATERAL (
            SELECT (b.tools_worked_at ->> tool)::timestamptz AS worked_at, max(ended_at) AS spared_at
            FROM tries WHERE run_id = held.run_id AND gone_tool = tool
        ) past
        WHERE b.halt_after_tool_failures > 0 AND (seen ->> 'failed_at')::timestamptz > coalesce(worked_at, '-infinity')
            -- A run that fails again after the tool came back has a failure of its own.
            AND (worked_at > spared_at) IS NOT TRUE
    ), gone AS (
        SELECT tool FROM doubts
        GROUP BY tool
        -- Tasks are counted, not calls, so that one task which always fails, or one model that flails, blocks nothing.
        HAVING count(DISTINCT position) >= b.halt_after_tool_failures
            OR tool = b.outage ->> 'tool'
            OR is_last_word AND (max(spared_at) IS NOT NULL OR max(worked_at) IS NULL AND count(DISTINCT position) > 1)
    ), decided AS (
        SELECT run_id, try, held_report, blame.tool, blame.doubt
        FROM held
        LEFT JOIN LATERAL (
            SELECT tool, doubt FROM doubts JOIN gone USING (tool) WHERE run_id = held.run_id LIMIT 1
        ) blame ON true
        WHERE blame.tool IS NOT NULL OR is_last_word OR run_id NOT IN (SELECT run_id FROM doubts)
    ), reopened AS (
        UPDATE tries t SET outcome = NULL, gone_tool = d.tool FROM decided d WHERE (t.run_id, t.try) = (d.run_id, d.try)
    ), waiting AS (
        UPDATE runs SET status = 'pending' FROM held WHERE runs.run_id = held.run_id AND status = 'running'
    )
    SELECT array_agg(jsonb_populate_record(NULL::try_report, jsonb_set(
        CASE WHEN tool IS NULL THEN held_report ELSE
            held_report - '{total_turns, terminated_by, final_answer, format_valid, success, score}'::text[]
                || jsonb_build_object('outcome', 'blocked', 'error', doubt,
                    'outage', jsonb_build_object('reason', 'ToolUnavailable', 'message', doubt, 'tool', tool))
        END - 'tools',
        -- An import gives runs new ids.
        '{run_id}', to_jsonb(run_id))))
    INTO settled
    FROM decided;

    IF settled IS NOT NULL THEN
        PERFORM apply_reports(b, settled);
    END IF;
END $$;

REVOKE ALL ON FUNCTION note_working_tools, settle_held_tries FROM PUBLIC;
