ALTER TABLE bulk_jobs ADD COLUMN waiting_for TEXT NOT NULL DEFAULT '';
-- Set once a job whose mail is scheduled has had to wait. Until then, other jobs go first.
ALTER TABLE bulk_jobs ADD COLUMN scheduled_at BIGINT NOT NULL DEFAULT 0;
-- Runs in a row that began, and neither made progress nor ended.
ALTER TABLE bulk_jobs ADD COLUMN crashes BIGINT NOT NULL DEFAULT 0;
