openapi: 3.0.3
info:
  title: mailq
  version: "1"
  description: >-
    An email delivery queue, which takes Resend's calls for sending. A JSON body is read as JSON whatever
    its Content-Type says. In it null, "" and [] mean absent, and an unknown field is refused.
  license: {name: MIT}
servers:
  - url: /
security:
  - key: []
tags:
  - {name: sending, description: "A sending key, which sees only what keys of its name have sent, or the admin key."}
  - {name: suppressions, description: "A sending key, for its app's own, or the admin key. An unsubscribe link needs none."}
  - {name: operating, description: The admin key.}
  - {name: apps, description: "An admin's key. With the header X-Mailq-App, which every call takes, it acts for that app alone."}
  - {name: templates, description: "An admin's or an editor's key. A template is of the app that the key acts for, or else the server's."}
  - {name: monitoring}
  - {name: inbox, description: "The mail of test mode, and under `mailq dev` all mail. A sending key or the admin key."}

paths:
  /emails:
    post:
      operationId: sendEmail
      tags: [sending]
      summary: Queue an email
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewEmail"}}}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        "200": {$ref: "#/components/responses/AcceptedForSymfony"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listEmails
      tags: [sending]
      summary: List emails, newest first
      parameters:
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - $ref: "#/components/parameters/Search"
        - $ref: "#/components/parameters/ByApp"
        - $ref: "#/components/parameters/ByBulk"
        - $ref: "#/components/parameters/ByFrom"
        - $ref: "#/components/parameters/ByTag"
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/After"
        - $ref: "#/components/parameters/Before"
      responses:
        "200": {$ref: "#/components/responses/Emails"}
        default: {$ref: "#/components/responses/Error"}
  /emails/batch:
    post:
      operationId: sendBatch
      tags: [sending]
      summary: Queue up to 100 emails in one commit
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
        - name: X-Batch-Validation
          in: header
          description: With strict, one bad email refuses all. With permissive, the good ones go.
          schema: {type: string, enum: [strict, permissive], default: strict}
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: array, minItems: 1, maxItems: 100, items: {$ref: "#/components/schemas/NewEmail"}}
      responses:
        "202": {description: The emails are on disk., content: {application/json: {schema: {$ref: "#/components/schemas/AcceptedBatch"}}}}
        "200":
          description: As 202, for a User-Agent that starts with "Symfony HttpClient".
          content: {application/json: {schema: {$ref: "#/components/schemas/AcceptedBatch"}}}
        default: {$ref: "#/components/responses/Error"}
  /emails/{id}:
    parameters:
      - $ref: "#/components/parameters/ID"
    get:
      operationId: getEmail
      tags: [sending]
      summary: Read an email and what has become of it
      responses:
        "200": {description: The email., content: {application/json: {schema: {$ref: "#/components/schemas/Email"}}}}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: rescheduleEmail
      tags: [sending]
      summary: Move an unsent email to another time
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [scheduled_at]
              properties:
                scheduled_at: {$ref: "#/components/schemas/Schedule"}
                id: {type: string, description: Ignored.}
      responses:
        "200": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/Error"}
  /emails/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: cancelEmail
      tags: [sending]
      summary: Cancel an email; after a 200, nobody gets it
      responses:
        "200": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/Error"}
  /emails/{id}/resend:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: resendEmail
      tags: [sending]
      summary: Queue a new email with the same content, as the same app, and in test mode if it was; 409 once the content has been removed
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        description: With to, it goes to those addresses alone, and not to the earlier to, cc and bcc.
        content: {application/json: {schema: {type: object, properties: {to: {$ref: "#/components/schemas/Addresses"}}}}}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        default: {$ref: "#/components/responses/Error"}
  /emails/{id}/attachments:
    parameters:
      - $ref: "#/components/parameters/ID"
    get:
      operationId: listAttachments
      tags: [sending]
      summary: List an email's attachments; 404 once its content has been removed
      parameters:
        - {name: limit, in: query, description: All when absent., schema: {type: integer, minimum: 1, maximum: 100}}
        - {name: after, in: query, schema: {type: string}}
        - {name: before, in: query, schema: {type: string}}
      responses:
        "200":
          description: The attachments, in the email's order.
          content:
            application/json:
              schema:
                type: object
                required: [object, has_more, data]
                properties:
                  object: {type: string, enum: [list]}
                  has_more: {type: boolean}
                  data: {type: array, items: {$ref: "#/components/schemas/StoredAttachment"}}
        default: {$ref: "#/components/responses/Error"}
  /emails/{id}/attachments/{attachment}:
    parameters:
      - $ref: "#/components/parameters/ID"
      - {name: attachment, in: path, required: true, schema: {type: string}}
    get:
      operationId: getAttachment
      tags: [sending]
      summary: Describe one attachment, with a link to its bytes
      responses:
        "200": {description: The attachment., content: {application/json: {schema: {$ref: "#/components/schemas/StoredAttachment"}}}}
        default: {$ref: "#/components/responses/Error"}
  /emails/{id}/attachments/{attachment}/download:
    parameters:
      - $ref: "#/components/parameters/ID"
      - {name: attachment, in: path, required: true, schema: {type: string}}
    get:
      operationId: downloadAttachment
      tags: [sending]
      summary: An attachment's download_url, whose token stands in for a key
      security: []
      parameters:
        - {name: token, in: query, required: true, schema: {type: string}}
      responses:
        "200": {description: The file., content: {"*/*": {}}}
        default: {$ref: "#/components/responses/Error"}
  /alerts:
    post:
      operationId: sendAlert
      tags: [sending]
      summary: Queue an alert for Discord and Slack
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              description: A title and a message, or a template, whose subject and text become those.
              type: object
              properties:
                level: {type: string, enum: [info, warning, error], default: info}
                title: {type: string}
                message: {type: string}
                template: {$ref: "#/components/schemas/Template"}
                timestamp: {type: string, format: date-time}
      responses:
        "202":
          description: It is on disk, or was skipped because its message is empty.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Accepted"
                  - {type: object, required: [skipped], properties: {skipped: {type: boolean}}}
        default: {$ref: "#/components/responses/Error"}
  /bulk:
    post:
      operationId: submitBulk
      tags: [sending]
      summary: Send an email to each row of a sheet
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file, email]
              properties:
                file: {type: string, format: binary, description: "CSV, TSV or XLSX."}
                email: {type: string, description: "JSON as for /emails, without to."}
                charset: {type: string}
                sheet: {type: string, description: "A sheet's name, or * for all that have addresses."}
                to_column: {type: string}
                columns: {type: string, description: 'JSON that gives variables their columns, such as {"name":"First Name"}.'}
                decimal: {type: string, enum: [".", ","], description: "The file's decimal sign, for numbers such as 1.500."}
                markdown: {type: string, description: "The body, in place of a template, html or text."}
                dry_run: {type: string, enum: ["true", "false"], description: "Answer with a preview, and send nothing."}
      responses:
        "202": {$ref: "#/components/responses/Accepted"}
        "200":
          description: A dry run. As CSV, the rows that would get no mail, whole.
          content: {application/json: {schema: {$ref: "#/components/schemas/BulkPreview"}}, text/csv: {}}
        default: {$ref: "#/components/responses/Error"}
  /bulk/{id}:
    parameters:
      - $ref: "#/components/parameters/ID"
    get:
      operationId: getBulk
      tags: [sending]
      summary: Read how far a bulk job has got
      responses:
        "200": {$ref: "#/components/responses/Bulk"}
        default: {$ref: "#/components/responses/Error"}
  /bulk/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: cancelBulk
      tags: [sending]
      summary: Stop what is unsent of a bulk job
      responses:
        "200": {$ref: "#/components/responses/Bulk"}
        default: {$ref: "#/components/responses/Error"}
  /bulk/{id}/pause:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: pauseBulk
      tags: [sending]
      summary: Hold a bulk job, and the mail that it has queued
      responses:
        "200": {$ref: "#/components/responses/Bulk"}
        default: {$ref: "#/components/responses/Error"}
  /bulk/{id}/resume:
    parameters:
      - $ref: "#/components/parameters/ID"
    post:
      operationId: resumeBulk
      tags: [sending]
      summary: Let a paused bulk job go on
      responses:
        "200": {$ref: "#/components/responses/Bulk"}
        default: {$ref: "#/components/responses/Error"}
  /bulk/{id}/rows.csv:
    parameters:
      - $ref: "#/components/parameters/ID"
    get:
      operationId: getBulkRows
      tags: [sending]
      summary: List what became of each row
      responses:
        "200": {description: "Row number, address, status, cause, the email's id and the time.", content: {text/csv: {}}}
        default: {$ref: "#/components/responses/Error"}
  /bulk/{id}/rejected.csv:
    parameters:
      - $ref: "#/components/parameters/ID"
    get:
      operationId: getBulkRejections
      tags: [sending]
      summary: List the rows that were not queued
      responses:
        "200": {description: "Row number, address and cause.", content: {text/csv: {}}}
        default: {$ref: "#/components/responses/Error"}

  /suppressions:
    get:
      operationId: listSuppressions
      tags: [suppressions]
      summary: List the suppressions, newest first
      parameters:
        - {name: email, in: query, description: Only those of this address., schema: {type: string}}
        - $ref: "#/components/parameters/ByOrigin"
        - $ref: "#/components/parameters/ByTopic"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/After"
        - $ref: "#/components/parameters/Before"
      responses:
        "200": {$ref: "#/components/responses/Suppressions"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addSuppression
      tags: [suppressions]
      summary: Keep all mail from an address, or one topic. An admin's, without an app, holds for every app
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [email]
              properties: {email: {type: string}, topic: {$ref: "#/components/schemas/Topic"}}
      responses:
        "201": {description: It is on disk., content: {application/json: {schema: {$ref: "#/components/schemas/AddedSuppression"}}}}
        default: {$ref: "#/components/responses/Error"}
  /suppressions/{id}:
    parameters:
      - {name: id, in: path, required: true, description: "An id, or an address.", schema: {type: string}}
      - $ref: "#/components/parameters/ByOrigin"
      - $ref: "#/components/parameters/ByTopic"
    get:
      operationId: getSuppression
      tags: [suppressions]
      summary: Read a suppression. Of an address's, one without a topic comes first
      responses:
        "200": {description: The suppression., content: {application/json: {schema: {$ref: "#/components/schemas/Suppression"}}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: liftSuppression
      tags: [suppressions]
      summary: Lift a suppression, or all of an address's
      responses:
        "200": {$ref: "#/components/responses/Deleted"}
        default: {$ref: "#/components/responses/Error"}
  /suppressions/batch/add:
    post:
      operationId: addSuppressions
      tags: [suppressions]
      summary: Add several, or none if an address is wrong
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [emails]
              properties:
                emails: {type: array, minItems: 1, maxItems: 100, items: {type: string}}
                topic: {$ref: "#/components/schemas/Topic"}
      responses:
        "201":
          description: In the order of the addresses.
          content: {application/json: {schema: {type: object, properties: {data: {type: array, items: {$ref: "#/components/schemas/AddedSuppression"}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /suppressions/batch/remove:
    post:
      operationId: liftSuppressions
      tags: [suppressions]
      summary: Lift several, by address or by id
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                emails: {type: array, minItems: 1, maxItems: 100, items: {type: string}}
                ids: {type: array, minItems: 1, maxItems: 100, items: {type: string}}
      responses:
        "200":
          description: Those that were lifted.
          content: {application/json: {schema: {type: object, properties: {data: {type: array, items: {$ref: "#/components/schemas/Deleted"}}}}}}
        default: {$ref: "#/components/responses/Error"}
  /suppressions/export.csv:
    get:
      operationId: exportSuppressions
      tags: [suppressions]
      summary: Download the list, oldest first
      parameters: [{$ref: "#/components/parameters/ByOrigin"}, {$ref: "#/components/parameters/ByTopic"}]
      responses:
        "200": {description: "email, origin, topic, created_at, source_id, and for an admin app.", content: {text/csv: {}}}
        default: {$ref: "#/components/responses/Error"}
  /suppressions/import:
    post:
      operationId: importSuppressions
      tags: [suppressions]
      summary: Add a suppression for each row of a sheet
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              required: [file]
              properties:
                file: {type: string, format: binary, description: "CSV, TSV or XLSX."}
                topic: {type: string, description: "For the rows that do not say what they stop. Without it, they stop all mail."}
                charset: {type: string}
                sheet: {type: string}
                to_column: {type: string}
      responses:
        "200": {description: What became of the rows., content: {application/json: {schema: {$ref: "#/components/schemas/Imported"}}}}
        default: {$ref: "#/components/responses/Error"}
  /unsubscribe/{token}:
    parameters: [{name: token, in: path, required: true, schema: {type: string}}]
    get:
      operationId: showUnsubscribe
      tags: [suppressions]
      summary: Offer to unsubscribe, and change nothing
      security: []
      responses:
        "200": {description: A page for the recipient., content: {text/html: {}}}
        "404": {description: The link is not valid., content: {text/html: {}}}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: unsubscribe
      tags: [suppressions]
      summary: Unsubscribe, as in RFC 8058
      security: []
      parameters: [{name: undo, in: query, allowEmptyValue: true, description: Subscribe again instead., schema: {type: string}}]
      responses:
        "200": {description: A page for the recipient., content: {text/html: {}}}
        "404": {description: The link is not valid., content: {text/html: {}}}
        default: {$ref: "#/components/responses/Error"}

  /dead-letters:
    get:
      operationId: listDeadLetters
      tags: [operating]
      summary: List what has failed, newest first
      parameters:
        - $ref: "#/components/parameters/Search"
        - $ref: "#/components/parameters/ByApp"
        - $ref: "#/components/parameters/ByBulk"
        - $ref: "#/components/parameters/ByFrom"
        - $ref: "#/components/parameters/ByTag"
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Reason"
        - $ref: "#/components/parameters/Lane"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/After"
        - $ref: "#/components/parameters/Before"
      responses:
        "200": {$ref: "#/components/responses/Emails"}
        default: {$ref: "#/components/responses/Error"}
  /dead-letters/retry:
    post:
      operationId: retryDeadLetters
      tags: [operating]
      summary: Send dead letters again, to the recipients that failed
      requestBody: {$ref: "#/components/requestBodies/DeadLetters"}
      responses:
        "200":
          description: How many were queued, and how many `all` left because they are past their own expires_in.
          content:
            application/json:
              schema: {type: object, required: [count, skipped], properties: {count: {type: integer}, skipped: {type: integer}}}
        default: {$ref: "#/components/responses/Error"}
  /dead-letters/delete:
    post:
      operationId: deleteDeadLetters
      tags: [operating]
      summary: Delete dead letters
      requestBody: {$ref: "#/components/requestBodies/DeadLetters"}
      responses:
        "200": {$ref: "#/components/responses/Count"}
        default: {$ref: "#/components/responses/Error"}
  /queue/pause:
    post:
      operationId: pauseQueue
      tags: [operating]
      summary: Hold sending, but go on accepting
      responses:
        "200": {$ref: "#/components/responses/Pause"}
        default: {$ref: "#/components/responses/Error"}
  /queue/resume:
    post:
      operationId: resumeQueue
      tags: [operating]
      summary: End a pause
      responses:
        "200": {$ref: "#/components/responses/Pause"}
        default: {$ref: "#/components/responses/Error"}
  /queue/flush:
    post:
      operationId: flushQueue
      tags: [operating]
      summary: Probe paused relays, and make mail that is backing off due now
      responses:
        "200": {$ref: "#/components/responses/Count"}
        default: {$ref: "#/components/responses/Error"}
  /erase:
    post:
      operationId: erase
      tags: [operating]
      summary: Delete all mail to an address, with its history and webhooks
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [address], properties: {address: {type: string}}}}}
      responses:
        "200":
          description: How many emails were deleted, and what unsent mail to others still names the address.
          content:
            application/json:
              schema:
                type: object
                required: [count, remaining]
                properties:
                  count: {type: integer}
                  remaining:
                    type: object
                    nullable: true
                    required: [emails, email_ids, bulk_ids, until]
                    properties:
                      emails: {type: integer}
                      email_ids: {type: array, maxItems: 100, items: {type: string}}
                      bulk_ids: {type: array, items: {type: string}}
                      until: {type: string}
        default: {$ref: "#/components/responses/Error"}

  /feedback/{relay}:
    post:
      operationId: receiveFeedback
      tags: [operating]
      summary: Take a provider's delivery, bounce and complaint events, or one bounce or complaint mail
      security: [{feedbackPassword: []}, {feedbackQuery: []}]
      parameters: [{name: relay, in: path, required: true, description: The lone relay is named smtp., schema: {type: string}}]
      requestBody:
        required: true
        content:
          application/json: {schema: {description: As the relay's provider posts it.}}
          message/rfc822: {schema: {type: string, format: binary}}
      responses:
        "200":
          description: All of it that is about mail of ours is on disk.
          content: {application/json: {schema: {type: object, required: [received], properties: {received: {type: boolean}}}}}
        default: {$ref: "#/components/responses/Error"}

  /apps:
    get:
      operationId: listApps
      tags: [apps]
      summary: List the apps, by name
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/After"}, {$ref: "#/components/parameters/Before"}]
      responses:
        "200": {$ref: "#/components/responses/Apps"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addApp
      tags: [apps]
      summary: Make an app, which sends only from the domains that it is given
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/AppSettings"}}}}
      responses:
        "201": {$ref: "#/components/responses/App"}
        default: {$ref: "#/components/responses/Error"}
  /apps/{name}:
    parameters: [{$ref: "#/components/parameters/AppName"}]
    get:
      operationId: getApp
      tags: [apps]
      summary: Read an app
      responses:
        "200": {$ref: "#/components/responses/App"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: changeApp
      tags: [apps]
      summary: Change an app's settings
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/AppSettings"}}}}
      responses:
        "200": {$ref: "#/components/responses/App"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteApp
      tags: [apps]
      summary: Delete an app with its keys, domains and webhooks, and cancel its unsent mail
      responses:
        "200": {$ref: "#/components/responses/Deleted"}
        default: {$ref: "#/components/responses/Error"}
  /apps/{name}/cancel:
    parameters: [{$ref: "#/components/parameters/AppName"}]
    post:
      operationId: cancelAppMail
      tags: [apps]
      summary: Cancel all of an app's unsent mail, and its bulk jobs
      responses:
        "200": {$ref: "#/components/responses/Count"}
        default: {$ref: "#/components/responses/Error"}
  /apps/{name}/usage:
    parameters: [{$ref: "#/components/parameters/AppName"}]
    get:
      operationId: getUsage
      tags: [apps]
      summary: Count an app's mail by the day, in UTC
      parameters:
        - {name: since, in: query, description: "The first day, such as 2027-01-01; by default 29 before the last.", schema: {type: string}}
        - {name: until, in: query, description: The last day; by default today., schema: {type: string}}
      responses:
        "200": {$ref: "#/components/responses/Usage"}
        default: {$ref: "#/components/responses/Error"}
  /api-keys:
    get:
      operationId: listKeys
      tags: [apps]
      summary: List the sending keys
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/After"}, {$ref: "#/components/parameters/Before"}]
      responses:
        "200": {$ref: "#/components/responses/Keys"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addKey
      tags: [apps]
      summary: Make a sending key. Without X-Mailq-App, name is also the app's, made if new
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/KeyName"}}}}
      responses:
        "201": {$ref: "#/components/responses/Key"}
        default: {$ref: "#/components/responses/Error"}
  /api-keys/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    patch:
      operationId: renameKey
      tags: [apps]
      summary: Rename a key
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/KeyName"}}}}
      responses:
        "200": {$ref: "#/components/responses/Key"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteKey
      tags: [apps]
      summary: Revoke a key
      responses:
        "200": {$ref: "#/components/responses/Deleted"}
        default: {$ref: "#/components/responses/Error"}
  /domains:
    get:
      operationId: listDomains
      tags: [apps]
      summary: List the sender domains
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/After"}, {$ref: "#/components/parameters/Before"}]
      responses:
        "200": {$ref: "#/components/responses/Domains"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addDomain
      tags: [apps]
      summary: Give the app a domain, with a DKIM key. Without an app, it restricts nobody
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/DomainName"}}}}
      responses:
        "201": {$ref: "#/components/responses/Domain"}
        default: {$ref: "#/components/responses/Error"}
  /domains/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getDomain
      tags: [apps]
      summary: Read a domain and its DNS records
      responses:
        "200": {$ref: "#/components/responses/Domain"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: updateDomain
      tags: [apps]
      summary: Take Resend's settings, none of which changes anything
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/DomainName"}}}}
      responses:
        "200": {$ref: "#/components/responses/Domain"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteDomain
      tags: [apps]
      summary: Take a domain away
      responses:
        "200": {$ref: "#/components/responses/Deleted"}
        default: {$ref: "#/components/responses/Error"}
  /domains/{id}/verify:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: verifyDomain
      tags: [apps]
      summary: Look a domain's records up. Once its DKIM record is right, its key signs
      responses:
        "200": {$ref: "#/components/responses/Domain"}
        default: {$ref: "#/components/responses/Error"}
  /webhooks:
    get:
      operationId: listWebhooks
      tags: [apps]
      summary: List the webhook endpoints
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/After"}, {$ref: "#/components/parameters/Before"}]
      responses:
        "200": {$ref: "#/components/responses/Webhooks"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addWebhook
      tags: [apps]
      summary: Add an endpoint. Without an app, it gets every app's events
      requestBody:
        required: true
        content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/WebhookSettings"}, {required: [endpoint, events]}]}}}
      responses:
        "201": {$ref: "#/components/responses/Webhook"}
        default: {$ref: "#/components/responses/Error"}
  /webhooks/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getWebhook
      tags: [apps]
      summary: Read an endpoint and its secret
      responses:
        "200": {$ref: "#/components/responses/Webhook"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: changeWebhook
      tags: [apps]
      summary: Change, disable or enable an endpoint
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/WebhookSettings"}}}}
      responses:
        "200": {$ref: "#/components/responses/Webhook"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteWebhook
      tags: [apps]
      summary: Delete an endpoint, with its waiting and dead events
      responses:
        "200": {$ref: "#/components/responses/Deleted"}
        default: {$ref: "#/components/responses/Error"}
  /webhooks/{id}/signing-secret/rotate:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: rotateWebhookSecret
      tags: [apps]
      summary: Give an endpoint a new secret. The last one signs too, for 24 hours
      responses:
        "200": {$ref: "#/components/responses/Webhook"}
        default: {$ref: "#/components/responses/Error"}
  /templates:
    get:
      operationId: listTemplates
      tags: [templates]
      summary: List the stored templates
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/After"}, {$ref: "#/components/parameters/Before"}]
      responses:
        "200": {$ref: "#/components/responses/Templates"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: addTemplate
      tags: [templates]
      summary: Store a draft. It needs a name, and html or text
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/TemplateSettings"}}}}
      responses:
        "201": {$ref: "#/components/responses/ChangedTemplate"}
        default: {$ref: "#/components/responses/Error"}
  /templates/{id}:
    parameters: [{$ref: "#/components/parameters/TemplateID"}]
    get:
      operationId: getTemplate
      tags: [templates]
      summary: Read a template's newest version
      responses:
        "200": {$ref: "#/components/responses/Template"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: changeTemplate
      tags: [templates]
      summary: Change the draft. A new name or alias holds at once
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/TemplateSettings"}}}}
      responses:
        "200": {$ref: "#/components/responses/ChangedTemplate"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteTemplate
      tags: [templates]
      summary: Delete a template and its history
      responses:
        "200": {$ref: "#/components/responses/Deleted"}
        default: {$ref: "#/components/responses/Error"}
  /templates/{id}/publish:
    parameters: [{$ref: "#/components/parameters/TemplateID"}]
    post:
      operationId: publishTemplate
      tags: [templates]
      summary: Use the draft for new mail
      responses:
        "200": {$ref: "#/components/responses/ChangedTemplate"}
        default: {$ref: "#/components/responses/Error"}
  /templates/{id}/duplicate:
    parameters: [{$ref: "#/components/parameters/TemplateID"}]
    post:
      operationId: duplicateTemplate
      tags: [templates]
      summary: Copy the draft into a new template
      responses:
        "200": {$ref: "#/components/responses/ChangedTemplate"}
        default: {$ref: "#/components/responses/Error"}
  /audit:
    get:
      operationId: listAudit
      tags: [apps]
      summary: List who did what, newest first
      parameters: [{$ref: "#/components/parameters/Limit"}, {$ref: "#/components/parameters/After"}, {$ref: "#/components/parameters/Before"}]
      responses:
        "200": {$ref: "#/components/responses/Audit"}
        default: {$ref: "#/components/responses/Error"}

  /metrics:
    get:
      operationId: getMetrics
      tags: [monitoring]
      summary: Prometheus metrics, for the metrics key or the admin key
      responses:
        "200": {description: The metrics., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /health:
    get:
      operationId: getHealth
      tags: [monitoring]
      summary: Check that mailq and its database answer
      security: []
      responses:
        "200":
          description: They do.
          content: {application/json: {schema: {type: object, required: [status], properties: {status: {type: string, enum: [ok]}}}}}
        default: {$ref: "#/components/responses/Error"}
  /health/live:
    get:
      operationId: getLiveness
      tags: [monitoring]
      summary: Check that mailq runs, whatever its database does
      security: []
      responses:
        "200":
          description: It does.
          content: {application/json: {schema: {type: object, required: [status], properties: {status: {type: string, enum: [ok]}}}}}
  /health/queue:
    get:
      operationId: getQueueHealth
      tags: [monitoring]
      summary: Count the mail in the queue
      security: []
      parameters:
        - {name: max_age, in: query, description: Answer 503 if due mail is older., schema: {type: string, example: 5m}}
      responses:
        "200": {description: The counts., content: {application/json: {schema: {$ref: "#/components/schemas/QueueHealth"}}}}
        "503":
          description: Due mail is older than max_age, accepting is false, or the database is out.
          content:
            application/json:
              schema: {oneOf: [{$ref: "#/components/schemas/QueueHealth"}, {$ref: "#/components/schemas/Error"}]}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      operationId: getOpenAPI
      tags: [monitoring]
      summary: This document
      security: []
      responses:
        "200": {description: This document., content: {application/yaml: {}}}

  /inbox:
    get:
      operationId: searchInbox
      tags: [inbox]
      summary: Wait for mail of test mode, or of `mailq dev`
      parameters:
        - {name: to, in: query, description: "A whole address, also in cc or bcc.", schema: {type: string}}
        - {name: subject, in: query, description: Part of the subject., schema: {type: string}}
        - {name: email_id, in: query, description: The id that sending returned., schema: {type: string}}
        - {name: wait, in: query, description: "How long to wait for a match, up to 5m.", schema: {type: string, example: 5s}}
      responses:
        "200":
          description: What matches, newest first. Empty if the wait has ended.
          content:
            application/json:
              schema: {type: object, required: [data], properties: {data: {type: array, items: {$ref: "#/components/schemas/CapturedMail"}}, has_more: {type: boolean}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: clearInbox
      tags: [inbox]
      summary: Empty the inbox
      responses:
        "204": {description: The inbox is empty.}
        default: {$ref: "#/components/responses/Error"}
  /inbox/{id}/raw:
    parameters:
      - $ref: "#/components/parameters/ID"
    get:
      operationId: getRawMail
      tags: [inbox]
      summary: Read a mail of the inbox as a relay gets it
      responses:
        "200": {description: The message., content: {message/rfc822: {}}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    key: {type: http, scheme: bearer}
    feedbackPassword: {type: http, scheme: basic, description: "Any user, with the relay's feedback secret as the password."}
    feedbackQuery: {type: apiKey, in: query, name: secret}

  parameters:
    ID: {name: id, in: path, required: true, schema: {type: string}}
    TemplateID: {name: id, in: path, required: true, description: The id or the alias., schema: {type: string}}
    AppName: {name: name, in: path, required: true, schema: {type: string}}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: For at least 24 hours, the same request gets the same answer and a different one 409.
      schema: {type: string, maxLength: 256}
    Search:
      name: q
      in: query
      description: An id, a recipient's whole address, a Message-ID, the relay's id, or part of a subject, name or address.
      schema: {type: string, maxLength: 998}
    ByApp: {name: app, in: query, allowEmptyValue: true, description: "An app's name; empty for the admin key's own mail.", schema: {type: string}}
    ByBulk: {name: bulk, in: query, description: The id of a bulk job., schema: {type: string}}
    ByFrom: {name: from, in: query, description: "The address in From, or its domain.", schema: {type: string}}
    ByTag: {name: tag, in: query, description: "name:value, or a name alone for any value.", schema: {type: string}}
    Since: {name: since, in: query, description: "Accepted at or after this RFC 3339 time, or the start of this day in UTC.", schema: {type: string}}
    Until: {name: until, in: query, description: Accepted before this time or day., schema: {type: string}}
    ByOrigin: {name: origin, in: query, schema: {$ref: "#/components/schemas/Origin"}}
    ByTopic: {name: topic, in: query, allowEmptyValue: true, description: Empty for those without one., schema: {type: string}}
    Reason: {name: reason, in: query, schema: {$ref: "#/components/schemas/Reason"}}
    Lane: {name: lane, in: query, schema: {$ref: "#/components/schemas/Lane"}}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 20}}
    After: {name: after, in: query, description: Only those older than this id., schema: {type: string}}
    Before: {name: before, in: query, description: Only those newer than this id., schema: {type: string}}

  requestBodies:
    DeadLetters:
      description: Either ids, or all with any filters.
      required: true
      content:
        application/json:
          schema:
            type: object
            properties:
              ids: {type: array, maxItems: 1000, items: {type: string}}
              all: {type: boolean}
              q: {type: string}
              app: {type: string}
              bulk: {type: string}
              from: {type: string}
              tag: {type: string}
              since: {type: string}
              until: {type: string}
              reason: {$ref: "#/components/schemas/Reason"}
              lane: {$ref: "#/components/schemas/Lane"}

  responses:
    Accepted: {description: It is on disk., content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}}
    AcceptedForSymfony:
      description: As 202, for a User-Agent that starts with "Symfony HttpClient".
      content: {application/json: {schema: {$ref: "#/components/schemas/Accepted"}}}
    Changed:
      description: Done. An email that is being sent, or may have gone, gets 409 instead.
      content:
        application/json:
          schema: {type: object, required: [object, id], properties: {object: {type: string, enum: [email]}, id: {type: string}}}
    Emails:
      description: One page.
      content:
        application/json:
          schema:
            type: object
            required: [object, has_more, data]
            properties:
              object: {type: string, enum: [list]}
              has_more: {type: boolean, description: In the direction of the paging.}
              data: {type: array, items: {$ref: "#/components/schemas/Email"}}
    Bulk:
      description: The job.
      content:
        application/json:
          schema:
            type: object
            required: [object, id, file, created_at, status, cause, waiting_for, paused_by, bounced, complained, rows, queued, waiting, rejected, sent, failed, canceled, suppressed]
            properties:
              object: {type: string, enum: [bulk]}
              id: {type: string}
              file: {type: string}
              created_at: {type: string, format: date-time}
              status: {type: string, enum: [waiting, running, paused, done, canceled, failed]}
              cause: {type: string, nullable: true}
              waiting_for: {type: string, nullable: true, enum: [room, disk, daily_limit, recovery, null]}
              paused_by: {type: string, nullable: true, enum: [person, bounces, null]}
              bounced: {type: integer, description: The part of failed that bounced.}
              complained: {type: integer, description: The part of sent that was reported as spam.}
              rows: {type: integer}
              queued: {type: integer}
              waiting: {type: integer, description: "With sent, failed, rejected, canceled and suppressed, it adds up to rows."}
              rejected: {type: integer}
              sent: {type: integer}
              failed: {type: integer}
              canceled: {type: integer}
              suppressed: {type: integer}
    App: {description: The app., content: {application/json: {schema: {$ref: "#/components/schemas/App"}}}}
    Key: {description: The key., content: {application/json: {schema: {$ref: "#/components/schemas/NewKey"}}}}
    Domain: {description: The domain., content: {application/json: {schema: {$ref: "#/components/schemas/Domain"}}}}
    Deleted: {description: It is gone., content: {application/json: {schema: {$ref: "#/components/schemas/Deleted"}}}}
    Apps:
      description: One page.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/List"}, {properties: {data: {items: {$ref: "#/components/schemas/App"}}}}]}}}
    Keys:
      description: One page.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/List"}, {properties: {data: {items: {$ref: "#/components/schemas/Key"}}}}]}}}
    Domains:
      description: One page.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/List"}, {properties: {data: {items: {$ref: "#/components/schemas/Domain"}}}}]}}}
    Webhook: {description: The endpoint., content: {application/json: {schema: {$ref: "#/components/schemas/Webhook"}}}}
    Webhooks:
      description: One page.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/List"}, {properties: {data: {items: {$ref: "#/components/schemas/Webhook"}}}}]}}}
    Suppressions:
      description: One page.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/List"}, {properties: {data: {items: {$ref: "#/components/schemas/Suppression"}}}}]}}}
    Template: {description: The template., content: {application/json: {schema: {$ref: "#/components/schemas/StoredTemplate"}}}}
    Templates:
      description: One page.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/List"}, {properties: {data: {items: {$ref: "#/components/schemas/StoredTemplate"}}}}]}}}
    ChangedTemplate:
      description: Its id. Publishing warns of mail that the new version refuses and the old one took.
      content:
        application/json:
          schema:
            type: object
            required: [object, id]
            properties: {object: {type: string, enum: [template]}, id: {type: string}, warnings: {$ref: "#/components/schemas/Strings"}}
    Usage:
      description: Every day, oldest first.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/List"}, {properties: {data: {items: {$ref: "#/components/schemas/UsageDay"}}}}]}}}
    Audit:
      description: One page.
      content: {application/json: {schema: {allOf: [{$ref: "#/components/schemas/List"}, {properties: {data: {items: {$ref: "#/components/schemas/AuditEntry"}}}}]}}}
    Count:
      description: How many were changed.
      content: {application/json: {schema: {type: object, required: [count], properties: {count: {type: integer}}}}}
    Pause:
      description: The new state.
      content: {application/json: {schema: {type: object, required: [paused], properties: {paused: {type: boolean}}}}}
    Error:
      description: A refusal or a failure.
      headers:
        Retry-After: {description: "Seconds, with a 503.", schema: {type: integer}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    NewEmail:
      description: Needs a subject with html or text, or else a template. At most 30 MB once attachments are decoded.
      type: object
      required: [to]
      properties:
        from: {type: string, description: Defaults to MAILQ_FROM., example: Shop <shop@example.com>}
        to: {$ref: "#/components/schemas/Addresses"}
        cc: {$ref: "#/components/schemas/Addresses"}
        bcc: {$ref: "#/components/schemas/Addresses"}
        reply_to: {$ref: "#/components/schemas/Addresses"}
        subject: {type: string}
        html: {type: string}
        text: {type: string, description: 'Made from the HTML when absent; "" sends no text part.'}
        template: {$ref: "#/components/schemas/Template"}
        headers:
          description: Message-ID and Date replace mailq's own, Reply-To joins reply_to, and Return-Path is the envelope's sender.
          type: object
          maxProperties: 100
          additionalProperties: {type: string}
        tags: {$ref: "#/components/schemas/Tags"}
        attachments: {type: array, maxItems: 100, items: {$ref: "#/components/schemas/Attachment"}}
        scheduled_at: {$ref: "#/components/schemas/Schedule"}
        priority: {$ref: "#/components/schemas/Priority"}
        expires_in: {type: string, description: How long after it is due it may still be sent., example: 10m}
        locale: {type: string, description: The template's translation., example: de-AT}
        topic: {$ref: "#/components/schemas/Topic"}
        topic_id: {$ref: "#/components/schemas/Topic"}
    Addresses:
      oneOf:
        - {type: string}
        - {type: array, maxItems: 50, items: {type: string}}
    Template:
      type: object
      required: [id]
      properties:
        id: {type: string, example: confirm-email}
        variables: {type: object, additionalProperties: true}
    Attachment:
      type: object
      required: [content]
      properties:
        filename: {type: string}
        content:
          oneOf:
            - {type: string, description: "Base64 or a base64 data URI; for text/calendar, also plain text."}
            - $ref: "#/components/schemas/Bytes"
            - {type: object, properties: {type: {type: string, enum: [Buffer]}, data: {$ref: "#/components/schemas/Bytes"}}}
        content_type: {type: string, description: Guessed from the file name when absent.}
        contentType: {type: string, description: Another name for content_type.}
        content_id: {type: string, description: "Makes it inline, for cid: in the HTML."}
    StoredAttachment:
      type: object
      required: [object, id, filename, size, content_type, content_disposition, content_id, download_url, expires_at]
      properties:
        object: {type: string, enum: [attachment]}
        id: {type: string}
        filename: {type: string, nullable: true}
        size: {type: integer, description: In bytes.}
        content_type: {type: string}
        content_disposition: {type: string, enum: [inline, attachment]}
        content_id: {type: string, nullable: true}
        download_url: {type: string, description: It needs no key.}
        expires_at: {type: string, format: date-time, description: When download_url stops working.}
    Bytes: {type: array, items: {type: integer, minimum: 0, maximum: 255}}
    Tags:
      type: array
      maxItems: 100
      items: {type: object, required: [name], properties: {name: {type: string}, value: {type: string}}}
    Schedule: {type: string, description: 'An RFC 3339 time, a delay, or words such as "Friday at 3pm ET", up to a year ahead.', example: in 10 minutes}
    Topic: {type: string, maxLength: 64, description: "What a recipient can unsubscribe from. An email with one needs MAILQ_PUBLIC_URL and one recipient.", example: newsletter}
    Origin: {type: string, enum: [bounce, complaint, unsubscribe, manual]}
    Priority: {type: string, enum: [high, normal, low]}
    Status:
      description: sent means that the relay accepted it.
      type: string
      enum: [queued, scheduled, delivery_delayed, sent, delivered, complained, bounced, failed, canceled, suppressed]
    Reason: {type: string, nullable: true, enum: [rejected, exhausted, expired, dropped, render, unconfirmed, crashed, bounced, null]}
    Lane: {type: string, default: mail, description: "mail or webhook, or discord or slack where that is set up."}
    Strings: {type: array, items: {type: string}}
    Accepted:
      type: object
      required: [id]
      properties:
        id: {type: string, description: "A UUID; those sort by age. What the first release accepted keeps its 16 hex digits, which do not sort among them."}
    AcceptedBatch:
      type: object
      required: [data]
      properties:
        data: {type: array, items: {$ref: "#/components/schemas/Accepted"}}
        errors:
          description: Present if validation is permissive.
          type: array
          items: {type: object, required: [index, message], properties: {index: {type: integer}, message: {type: string}}}
    Email:
      description: Lists leave out object, html and text.
      type: object
      required: [id, app, message_id, from, to, cc, bcc, reply_to, subject, tags, created_at, scheduled_at, last_event, priority,
        recipients, attempts, reason, cause, next_attempt_at]
      properties:
        object: {type: string, enum: [email]}
        id: {type: string}
        app: {type: string, description: "The app that sent it; empty for the admin key."}
        message_id: {type: string}
        from: {type: string}
        to: {$ref: "#/components/schemas/Strings"}
        cc: {$ref: "#/components/schemas/Strings"}
        bcc: {$ref: "#/components/schemas/Strings"}
        reply_to: {$ref: "#/components/schemas/Strings"}
        subject: {type: string}
        html: {type: string, nullable: true}
        text: {type: string, nullable: true}
        tags: {$ref: "#/components/schemas/Tags"}
        created_at: {type: string, format: date-time}
        scheduled_at: {type: string, format: date-time, nullable: true}
        last_event: {$ref: "#/components/schemas/Status"}
        priority: {$ref: "#/components/schemas/Priority"}
        topic: {$ref: "#/components/schemas/Topic"}
        mode: {type: string, enum: [live, test], description: That of its app when it was accepted.}
        recipients:
          type: array
          items:
            type: object
            required: [address, status, reply]
            properties:
              address: {type: string}
              status: {$ref: "#/components/schemas/Status"}
              reply: {type: string}
              cause: {type: string, description: "Why it was delayed, failed or bounced, in plain words, and else absent."}
              origin: {$ref: "#/components/schemas/Origin"}
              withheld: {type: boolean, description: "True if test mode keeps the email from this address, and else absent."}
        attempts:
          type: array
          items:
            type: object
            required: [at, relay, reply]
            properties: {at: {type: string, format: date-time}, relay: {type: string}, reply: {type: string}}
        reason: {$ref: "#/components/schemas/Reason"}
        cause: {type: string, nullable: true, description: "What went wrong, in plain words."}
        next_attempt_at: {type: string, format: date-time, nullable: true}
    BulkPreview:
      type: object
      required: [other_sheets, to_column, columns, unfilled, rows, accepted, rejected, suppressed, emails, problems]
      properties:
        sheet: {type: string}
        other_sheets: {type: array, items: {type: string}, description: Those that have addresses and get no mail.}
        to_column: {type: string}
        columns:
          type: array
          items:
            type: object
            properties: {heading: {type: string}, variable: {type: string}, used: {type: boolean}, guessed: {type: boolean}, empty: {type: integer}}
        unfilled: {type: array, items: {type: string}, description: The variables that no column fills.}
        suppressed: {type: integer, description: Of the accepted rows.}
        rows: {type: integer}
        accepted: {type: integer}
        rejected: {type: integer}
        emails:
          description: The first few, rendered.
          type: array
          items:
            type: object
            properties:
              sheet: {type: string}
              row: {type: integer}
              from: {type: string}
              to: {type: string}
              subject: {type: string}
              html: {type: string}
              text: {type: string}
        problems:
          description: The first few rejected rows.
          type: array
          items: {type: object, properties: {sheet: {type: string}, row: {type: integer}, address: {type: string}, cause: {type: string}}}
    List:
      type: object
      required: [object, has_more, data]
      properties: {object: {type: string, enum: [list]}, has_more: {type: boolean}, data: {type: array, items: {type: object}}}
    Deleted:
      type: object
      required: [object, id, deleted]
      properties: {object: {type: string}, id: {type: string}, deleted: {type: boolean}}
    AddedSuppression:
      type: object
      required: [object, id]
      properties: {object: {type: string, enum: [suppression]}, id: {type: string}}
    Suppression:
      type: object
      required: [object, id, email, origin, source_id, created_at, app, topic, ends_at]
      properties:
        object: {type: string, enum: [suppression]}
        id: {type: string}
        email: {type: string, description: Empty once the address has been erased.}
        origin: {$ref: "#/components/schemas/Origin"}
        source_id: {type: string, nullable: true, description: The email that brought it about.}
        created_at: {type: string, format: date-time}
        app: {type: string, description: "* for every app; empty for the admin key's mail."}
        topic: {type: string, nullable: true}
        ends_at: {type: string, format: date-time, nullable: true, description: "Set once a bounce's trial has gone out."}
    Imported:
      type: object
      required: [rows, added, rejected, rejections]
      properties:
        rows: {type: integer}
        added: {type: integer}
        rejected: {type: integer}
        rejections:
          description: The first 100.
          type: array
          items: {type: object, properties: {row: {type: integer}, address: {type: string}, cause: {type: string}}}
    AppSettings:
      description: What is left out stays as it is, and null clears a limit.
      type: object
      properties:
        name: {type: string}
        rate: {type: string, nullable: true, example: 10/s}
        daily_limit: {type: integer, nullable: true}
        paused: {type: boolean}
        mode: {type: string, enum: [live, test]}
        allow_to: {type: array, maxItems: 1000, items: {type: string}, description: The addresses and domains that get its mail in test mode.}
    App:
      allOf:
        - $ref: "#/components/schemas/AppSettings"
        - type: object
          required: [object, name, created_at, rate, daily_limit, paused, mode, allow_to, domains, from_environment]
          properties:
            object: {type: string, enum: [app]}
            created_at: {type: string, format: date-time}
            domains: {$ref: "#/components/schemas/Strings"}
            from_environment: {type: boolean, description: "MAILQ_API_KEYS names it, so it cannot be deleted."}
    UsageDay:
      type: object
      required: [day, accepted, sent, failed, bounced, complained]
      properties:
        day: {type: string, format: date}
        accepted: {type: integer}
        sent: {type: integer}
        failed: {type: integer}
        bounced: {type: integer}
        complained: {type: integer}
    KeyName:
      type: object
      required: [name]
      properties: {name: {type: string}, permission: {type: string, description: "Every key is a sending key, whatever this says."}}
    NewKey:
      type: object
      required: [object, id, app]
      properties: {object: {type: string}, id: {type: string}, app: {type: string}, token: {type: string, description: Only when it is made.}}
    Key:
      type: object
      required: [id, name, app, hint, created_at, last_used_at, read_only]
      properties:
        id: {type: string}
        name: {type: string}
        app: {type: string}
        hint: {type: string, nullable: true, description: The start of the token.}
        created_at: {type: string, format: date-time}
        last_used_at: {type: string, format: date-time, nullable: true, description: To within 10 minutes.}
        read_only: {type: boolean, description: It comes from MAILQ_API_KEYS.}
    DomainName:
      description: Resend's other fields are taken too, but for those that ask for tracking or receiving.
      type: object
      properties: {name: {type: string, example: example.com}}
    Domain:
      type: object
      required: [object, id, name, app, status, signs, created_at, region, capabilities, read_only]
      properties:
        object: {type: string, enum: [domain]}
        id: {type: string}
        name: {type: string}
        app: {type: string, nullable: true}
        status: {$ref: "#/components/schemas/DomainStatus"}
        signs: {type: boolean}
        created_at: {type: string, format: date-time}
        region: {type: string, description: Means nothing here.}
        capabilities: {type: object, properties: {sending: {type: string}, receiving: {type: string}}}
        read_only: {type: boolean, description: It comes from MAILQ_DKIM.}
        records:
          description: Lists leave these out.
          type: array
          items:
            type: object
            required: [record, name, type, ttl, status, value]
            properties:
              record: {type: string, enum: [DKIM, SPF, DMARC]}
              name: {type: string, description: In full.}
              type: {type: string}
              ttl: {type: string}
              status: {$ref: "#/components/schemas/DomainStatus"}
              value: {type: string}
              message: {type: string, description: "What the DNS holds, in plain words."}
    DomainStatus: {type: string, enum: [not_started, pending, verified, failed]}
    WebhookSettings:
      type: object
      properties:
        endpoint: {type: string, description: "An https URL, or an http one whose host is private."}
        events: {type: array, minItems: 1, items: {type: string}, example: [email.sent, email.scheduled, email.delivery_delayed, email.failed]}
        status: {type: string, enum: [enabled, disabled]}
    Webhook:
      type: object
      required: [object, id, endpoint, events, status, app, created_at, read_only]
      properties:
        object: {type: string, enum: [webhook]}
        id: {type: string}
        endpoint: {type: string, description: "The URL, or the word MAILQ_WEBHOOK_URL for that setting's."}
        events: {$ref: "#/components/schemas/Strings"}
        status: {type: string, enum: [enabled, disabled]}
        app: {type: string, nullable: true}
        created_at: {type: string, format: date-time}
        read_only: {type: boolean, description: "It comes from the settings, so only its status can be changed."}
        signing_secret: {type: string, description: "Absent from lists and changes, and empty for a read-only endpoint."}
    TemplateSettings:
      type: object
      description: null empties a field.
      properties:
        name: {type: string, maxLength: 200}
        alias: {type: string, nullable: true, maxLength: 100}
        from: {type: string, nullable: true}
        reply_to: {nullable: true, oneOf: [{type: string}, {$ref: "#/components/schemas/Strings"}]}
        subject: {type: string, nullable: true}
        html: {type: string, nullable: true}
        text: {type: string, nullable: true}
        variables: {type: array, nullable: true, maxItems: 200, items: {$ref: "#/components/schemas/TemplateVariable"}}
        priority: {type: string, nullable: true}
        expires_in: {type: string, nullable: true}
        translations: {$ref: "#/components/schemas/Translations"}
    TemplateVariable:
      type: object
      required: [key, type]
      properties:
        key: {type: string}
        type: {type: string, enum: [string, number]}
        fallback_value: {nullable: true, description: "Of that type. Without one, every email must give the variable."}
        id: {type: string, readOnly: true}
        created_at: {type: string, format: date-time, readOnly: true}
        updated_at: {type: string, format: date-time, readOnly: true}
    Translations:
      type: object
      nullable: true
      description: By language tag. What one leaves empty, it inherits.
      additionalProperties: {type: object, properties: {subject: {type: string}, html: {type: string}, text: {type: string}}}
    StoredTemplate:
      type: object
      description: A list has only the required fields.
      required: [id, name, alias, app, status, published_at, created_at, updated_at]
      properties:
        object: {type: string, enum: [template]}
        id: {type: string}
        name: {type: string}
        alias: {type: string, nullable: true}
        app: {type: string, nullable: true}
        status: {type: string, enum: [draft, published]}
        published_at: {type: string, format: date-time, nullable: true}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
        current_version_id: {type: string}
        has_unpublished_versions: {type: boolean}
        from: {type: string, nullable: true}
        reply_to: {type: array, nullable: true, items: {type: string}}
        subject: {type: string, nullable: true}
        html: {type: string}
        text: {type: string, nullable: true}
        variables: {type: array, items: {$ref: "#/components/schemas/TemplateVariable"}}
        priority: {type: string, nullable: true}
        expires_in: {type: string, nullable: true}
        translations: {$ref: "#/components/schemas/Translations"}
    AuditEntry:
      type: object
      required: [id, at, actor, action, target]
      properties: {id: {type: string}, at: {type: string, format: date-time}, actor: {type: string}, action: {type: string}, target: {type: string}}
    QueueHealth:
      type: object
      required: [pending, scheduled, dead, oldest_pending_seconds, paused, relays_up]
      properties:
        pending: {type: integer}
        scheduled: {type: integer}
        dead: {type: integer}
        oldest_pending_seconds: {type: integer}
        paused: {type: boolean}
        relays_up: {type: integer}
        accepting: {type: boolean, description: False while ordinary mail is refused for lack of disk.}
    CapturedMail:
      type: object
      required: [id, message_id, received_at, from, to, subject, text, html, links, codes, attachments]
      properties:
        id: {type: string}
        message_id: {type: string}
        received_at: {type: string, format: date-time}
        from: {type: string}
        to: {$ref: "#/components/schemas/Strings"}
        subject: {type: string}
        text: {type: string}
        html: {type: string}
        links: {$ref: "#/components/schemas/Strings"}
        codes: {$ref: "#/components/schemas/Strings"}
        attachments:
          type: array
          items:
            type: object
            required: [filename, content_type, size, content_id]
            properties: {filename: {type: string}, content_type: {type: string}, size: {type: integer}, content_id: {type: string}}
    Error:
      type: object
      required: [statusCode, name, code, message]
      properties:
        statusCode: {type: integer}
        name:
          description: The nearest of Resend's names.
          type: string
          enum: [validation_error, missing_required_field, missing_api_key, invalid_api_key, restricted_api_key, not_found,
            method_not_allowed, invalid_idempotent_request, daily_quota_exceeded, application_error]
        code:
          description: mailq's own word, which says more.
          type: string
          enum: [validation_error, missing_required_field, missing_api_key, invalid_api_key, restricted_api_key, not_found,
            method_not_allowed, invalid_idempotent_request, too_late, payload_too_large, queue_full, storage_unavailable,
            domain_not_allowed, daily_limit, application_error]
        error: {type: object, description: "Only for resend-php: statusCode, name and message again."}
        message: {type: string, description: Names the field and the cause.}
