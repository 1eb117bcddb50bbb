-- A row for each cause of a dead letter, whose recipients may each have failed for another.
CREATE TABLE failures (
    id     BIGINT NOT NULL,
    lane   TEXT NOT NULL,
    reason TEXT NOT NULL,
    cause  TEXT NOT NULL,
    at     BIGINT NOT NULL,
    PRIMARY KEY (id, cause, reason)
) {clustered};
INSERT INTO failures (id, lane, reason, cause, at) SELECT id, lane, reason, cause, at FROM results WHERE status = 'failed';
CREATE INDEX failures_by_cause ON failures (lane, cause, reason, at, id);

DROP INDEX results_by_cause;
CREATE INDEX results_by_failure ON results (lane, at {then_id}) WHERE status = 'failed';
