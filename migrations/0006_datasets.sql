-- How datasets are stored. A loader Job has only its namespace's role, so it goes through these
-- functions, and so does everyone else. One transaction stores a whole dataset.

SELECT set_config('search_path', format('%I, pg_temp', current_schema()), true);

-- Called with the rights of the tables' owner, it admits that owner and the namespace's own role.
CREATE FUNCTION ensure_may_store(tenant text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF (pg_has_role(session_user, current_user, 'MEMBER') OR tenant = tenant_namespace()) IS NOT TRUE THEN
        RAISE insufficient_privilege USING MESSAGE = format('this role may not store datasets in the namespace %s', tenant);
    END IF;
END $$;

-- Starts a version of a dataset. NULL if it is stored already.
CREATE FUNCTION open_dataset(tenant text, new_name text, new_version text, new_scorer text) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT ensure_may_store(tenant);
    INSERT INTO datasets (namespace, name, version, scorer) VALUES (tenant, new_name, new_version, new_scorer)
    ON CONFLICT DO NOTHING RETURNING dataset_key;
$$;

-- Adds tasks after position `after`. Only the transaction that opened a version can, so none ever changes.
CREATE FUNCTION add_tasks(key bigint, after integer, new_tasks json) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    tenant text := (SELECT namespace FROM datasets WHERE dataset_key = key AND xmin = pg_current_xact_id()::xid);
BEGIN
    IF tenant IS NULL THEN
        RAISE insufficient_privilege USING MESSAGE = 'a stored dataset cannot be changed';
    END IF;
    -- Transaction ids wrap around, so `xmin` alone could match an old row of another namespace.
    PERFORM ensure_may_store(tenant);
    INSERT INTO tasks (namespace, dataset_key, position, task_id, question, gold, file_name, requires_web,
        annotator_meta, family, labels, attachments, database, documents, corpus, unreadable)
    SELECT tenant, key, after + ordinality, id, question, gold, file_name, requires_web,
        annotator_meta, family, labels, attachments, database, documents, corpus, unreadable
    FROM ROWS FROM (json_to_recordset(new_tasks) AS (id text, question text, gold jsonb, file_name text,
        requires_web boolean, annotator_meta jsonb, family text, labels jsonb, attachments jsonb, database jsonb,
        documents jsonb, corpus jsonb, unreadable jsonb)) WITH ORDINALITY;
END $$;

-- Readers check a file against its hash, so a wrong part cannot pass for it.
CREATE FUNCTION add_file_part(tenant text, hash text, number integer, bytes bytea) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT ensure_may_store(tenant);
    INSERT INTO files VALUES (tenant, hash, number, bytes) ON CONFLICT DO NOTHING;
$$;

-- Records which version a load gave.
CREATE FUNCTION record_load(tenant text, new_request text, key bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path FROM CURRENT AS $$
    SELECT ensure_may_store(tenant);
    INSERT INTO loads (namespace, request, dataset_key)
    SELECT namespace, new_request, dataset_key FROM datasets WHERE (namespace, dataset_key) = (tenant, key)
    ON CONFLICT (namespace, request) DO UPDATE SET dataset_key = excluded.dataset_key, loaded_at = now();
$$;

REVOKE ALL ON FUNCTION ensure_may_store, open_dataset, add_tasks, add_file_part, record_load FROM PUBLIC;
