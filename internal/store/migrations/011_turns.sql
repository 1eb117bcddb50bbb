-- Each app's jobs are a line of their own, so that apps can take turns.
ALTER TABLE jobs ADD COLUMN owner TEXT NOT NULL DEFAULT '';
DROP INDEX jobs_by_due;
UPDATE jobs SET owner = coalesce((SELECT owner FROM messages m WHERE m.id = jobs.id), '');
CREATE INDEX jobs_by_due ON jobs (lane, owner, route, priority, pause_group, due_at {then_id});

-- When a job's last turn ended.
ALTER TABLE bulk_jobs ADD COLUMN turn_at BIGINT NOT NULL DEFAULT 0;

-- Tallies gain each app's mail, under the empty scope and by the hour. All of a commit's counts still take one statement.
CREATE TABLE old_tallies AS SELECT * FROM tallies;
DROP TABLE tallies;
CREATE TABLE tallies (
    scope        TEXT NOT NULL,
    minute       BIGINT NOT NULL,
    owner        TEXT NOT NULL,
    shard        BIGINT NOT NULL,
    accepted     BIGINT NOT NULL,
    unsent       BIGINT NOT NULL,
    unsent_bytes BIGINT NOT NULL,
    sent         BIGINT NOT NULL,
    failed       BIGINT NOT NULL,
    canceled     BIGINT NOT NULL,
    suppressed   BIGINT NOT NULL,
    PRIMARY KEY (scope, minute, owner, shard)
) {clustered};
INSERT INTO tallies
SELECT scope, minute, owner, 0,
    sum(CASE status WHEN 'accepted' THEN amount ELSE 0 END), sum(CASE status WHEN 'unsent' THEN amount ELSE 0 END), sum(bytes),
    sum(CASE status WHEN 'sent' THEN amount ELSE 0 END), sum(CASE status WHEN 'failed' THEN amount ELSE 0 END),
    sum(CASE status WHEN 'canceled' THEN amount ELSE 0 END), 0
FROM (
    SELECT scope, minute, '' AS owner, status, amount, 0 AS bytes FROM old_tallies
    UNION ALL
    SELECT '', created_at / 3600000000 * 60, owner, 'accepted', 1, 0 FROM messages WHERE lane = 'mail'
    UNION ALL
    SELECT '', 0, m.owner, 'unsent', 1, m.size - m.shared_size FROM jobs j JOIN messages m ON m.id = j.id WHERE m.lane = 'mail'
    UNION ALL
    SELECT '', timed * (r.at / 3600000000 * 60), m.owner, r.status, 1, 0
    FROM results r JOIN messages m ON m.id = r.id CROSS JOIN (SELECT 0 AS timed UNION ALL SELECT 1) twice WHERE m.lane = 'mail'
) counted GROUP BY scope, minute, owner;
DROP TABLE old_tallies;
CREATE INDEX tallies_by_owner ON tallies (owner, minute) WHERE scope = '';
