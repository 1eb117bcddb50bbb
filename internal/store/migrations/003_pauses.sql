-- Jobs that a pause holds are set apart under its group, so that other mail passes them.
ALTER TABLE jobs ADD COLUMN pause_group TEXT NOT NULL DEFAULT '';
DROP INDEX jobs_by_due;
CREATE INDEX jobs_by_due ON jobs (lane, route, priority, pause_group, due_at {then_id});

-- OAuth refresh tokens that a provider has rotated, each encrypted with the one in the settings.
CREATE TABLE refresh_tokens (
    name  TEXT PRIMARY KEY,
    token {bytes} NOT NULL
);
