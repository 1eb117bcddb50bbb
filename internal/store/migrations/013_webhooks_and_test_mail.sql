-- Where events are posted. An event's message has its endpoint's id as its domain, and its job has it as its route.
-- For MAILQ_WEBHOOK_URL those are empty, and a row without a url only says whether it is disabled.
CREATE TABLE webhook_endpoints (
    id             TEXT PRIMARY KEY,
    app            TEXT NOT NULL, -- empty for every app's events
    url            TEXT NOT NULL,
    events         TEXT NOT NULL, -- with spaces between them
    secret         TEXT NOT NULL,
    old_secret     TEXT NOT NULL, -- it signs too, for a while after rotated_at
    rotated_at     BIGINT NOT NULL,
    disabled_at    BIGINT NOT NULL,
    disabled_cause TEXT NOT NULL,
    created_at     BIGINT NOT NULL
);

-- The mail that was accepted in test mode, until the inbox is emptied. Its history says who does not get it.
CREATE TABLE test_mail (
    id         {id} PRIMARY KEY,
    owner      TEXT NOT NULL,
    for_nobody BOOLEAN NOT NULL
);
CREATE INDEX test_mail_by_owner ON test_mail (owner {then_id});
