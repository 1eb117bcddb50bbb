-- The claims running that no outcome ended, and how many of those were while the job was being tried alone.
ALTER TABLE jobs ADD COLUMN crashes BIGINT NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN crashes_alone BIGINT NOT NULL DEFAULT 0;
