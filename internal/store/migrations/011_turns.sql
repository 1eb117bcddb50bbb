-- Each app's jobs are a line of their own, so that apps can take turns.
ALTER TABLE jobs ADD COLUMN owner TEXT NOT NULL DEFAULT '';
DROP INDEX jobs_by_due;
UPDATE jobs SET owner = coalesce((SELECT owner FROM messages m WHERE m.id = jobs.id), '');
CREATE INDEX jobs_by_due ON jobs (lane, owner, route, priority, pause_group, due_at {then_id});

-- When a job last made way for another app's.
ALTER TABLE bulk_jobs ADD COLUMN turn_at BIGINT NOT NULL DEFAULT 0;

-- Each app's mail, counted as in tallies. Hour 0 is what the app holds now; any other is what happened in that hour.
CREATE TABLE app_tallies (
    hour         BIGINT NOT NULL,
    owner        TEXT NOT NULL,
    shard        BIGINT NOT NULL,
    accepted     BIGINT NOT NULL,
    unsent       BIGINT NOT NULL,
    unsent_bytes BIGINT NOT NULL,
    sent         BIGINT NOT NULL,
    failed       BIGINT NOT NULL,
    PRIMARY KEY (hour, owner, shard)
) {clustered};
INSERT INTO app_tallies
SELECT hour, owner, 0, sum(accepted), sum(unsent), sum(unsent_bytes), sum(sent), sum(failed) FROM (
    SELECT created_at / 3600000000 AS hour, owner, 1 AS accepted, 0 AS unsent, 0 AS unsent_bytes, 0 AS sent, 0 AS failed
    FROM messages WHERE lane = 'mail'
    UNION ALL
    SELECT 0, m.owner, 0, 1, m.size - m.shared_size, 0, 0 FROM jobs j JOIN messages m ON m.id = j.id WHERE m.lane = 'mail'
    UNION ALL
    SELECT timed * (r.at / 3600000000), m.owner, 0, 0, 0, CASE r.status WHEN 'sent' THEN 1 ELSE 0 END, CASE r.status WHEN 'failed' THEN 1 ELSE 0 END
    FROM results r JOIN messages m ON m.id = r.id CROSS JOIN (SELECT 0 AS timed UNION ALL SELECT 1) twice
    WHERE m.lane = 'mail' AND r.status IN ('sent', 'failed')
) counted GROUP BY hour, owner;
CREATE INDEX app_tallies_by_owner ON app_tallies (owner, hour);
