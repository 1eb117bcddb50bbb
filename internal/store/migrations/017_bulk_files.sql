-- The bulk_id of a job's chunks, or 0 while they are being stored under its own id. Erasure gives a job another file.
ALTER TABLE bulk_jobs ADD COLUMN file_id BIGINT NOT NULL DEFAULT 0;
UPDATE bulk_jobs SET file_id = id;
