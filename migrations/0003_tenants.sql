-- A namespace is a tenant. Its role reads that namespace's rows, and writes only through
-- `worker_commit`. The tables' owner sees everything.

DO $$
DECLARE
    name text;
BEGIN
    FOREACH name IN ARRAY ARRAY[
        'files', 'loads', 'grounding', 'experiments',
        'shared_budgets', 'endpoints', 'permits', 'cached_replies',
        'campaigns', 'campaign_cells',
        'datasets', 'tasks', 'teams', 'batches', 'batch_tasks', 'queue', 'runs', 'tries', 'events', 'history',
        'scores', 'mv_batch_summary'
    ] LOOP
        EXECUTE format('ALTER TABLE %I ENABLE ROW LEVEL SECURITY', name);
        EXECUTE format('CREATE POLICY tenant ON %I FOR SELECT USING (namespace = (SELECT tenant_namespace()))', name);
    END LOOP;
END $$;

-- Makes the namespace's role, or mends it: roles are not part of a dump, and migrations add tables.
CREATE FUNCTION admit_tenant(tenant text) RETURNS tenants LANGUAGE plpgsql AS $$
DECLARE
    t tenants;
    readable regclass;
BEGIN
    -- Two grants on one table at once would collide.
    LOCK TABLE tenants IN EXCLUSIVE MODE;
    INSERT INTO tenants
    VALUES (tenant, 'evalyard_' || left(replace(gen_random_uuid()::text, '-', ''), 20), gen_random_uuid()::text)
    ON CONFLICT DO NOTHING;
    SELECT * INTO t FROM tenants WHERE namespace = tenant;

    IF to_regrole(t.role_name) IS NULL THEN
        EXECUTE format('CREATE ROLE %I LOGIN PASSWORD %L', t.role_name, t.password);
    END IF;
    EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), t.role_name);
    EXECUTE format('GRANT USAGE ON SCHEMA %I TO %I', current_schema(), t.role_name);
    EXECUTE format('GRANT EXECUTE ON FUNCTION worker_commit TO %I', t.role_name);
    EXECUTE format('GRANT EXECUTE ON FUNCTION open_dataset, add_tasks, add_file_part, record_load TO %I', t.role_name);
    FOR readable IN
        SELECT polrelid::regclass FROM pg_policy WHERE polname = 'tenant' AND pg_table_is_visible(polrelid)
        UNION ALL VALUES ('message_types'::regclass), ('_sqlx_migrations')
    LOOP
        EXECUTE format('GRANT SELECT ON %s TO %I', readable, t.role_name);
    END LOOP;
    RETURN t;
END $$;

REVOKE ALL ON FUNCTION admit_tenant FROM PUBLIC;
