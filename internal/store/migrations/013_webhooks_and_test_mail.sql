-- Where events are posted. An event's message has its endpoint's id as its domain, and its job has it as its route.
CREATE TABLE webhook_endpoints (
    id     {id} PRIMARY KEY,
    app    TEXT NOT NULL, -- empty for every app's events
    url    TEXT NOT NULL,
    events TEXT NOT NULL, -- one to a line
    secret TEXT NOT NULL,
    -- The secret before the last rotation, which signs too for a while.
    old_secret TEXT NOT NULL,
    rotated_at BIGINT NOT NULL
);

-- The endpoints that get no posts. That of MAILQ_WEBHOOK_URL has no other row, and its id is a hash of the URL.
CREATE TABLE disabled_endpoints (
    id    {id} PRIMARY KEY,
    cause TEXT NOT NULL,
    at    BIGINT NOT NULL
);

-- The mail that was accepted in test mode, until the inbox is emptied. Its history says who does not get it.
CREATE TABLE test_mail (
    id         {id} PRIMARY KEY,
    owner      TEXT NOT NULL,
    for_nobody BOOLEAN NOT NULL
);
CREATE INDEX test_mail_by_owner ON test_mail (owner {then_id});
