-- Unsent mail and open bulk jobs that may still name an erased address, and are to be rid of it once they end.
CREATE TABLE pending_erasures (
    hash BIGINT NOT NULL,
    id   BIGINT NOT NULL,
    PRIMARY KEY (hash, id)
) {clustered};
