package e2e

// Who may call a route. A scoped key is allowed in, but must find nothing of another app's.
const (
	anyone      = "anyone"
	noKey       = "none" // it takes a secret of its own, and is a 404 or a 401 without
	sendingKey  = " sender "
	support     = " support support@app "
	editor      = " editor editor@app "
	wholeServer = " admin admin-key "
	admins      = wholeServer + " admin-for-app "
	operators   = admins + editor + support
)

// A right says who may call some routes. of names what :id stands for, such as a mail; it belongs to the app "other".
type right struct {
	who    string
	of     string
	routes []string
}

// rights must list every route of the API and the pages.
var rights = []right{
	{anyone, "", []string{
		"GET /", "GET /health", "GET /health/live", "GET /health/queue", "GET /openapi.yaml",
		"GET /admin/assets/:name", "GET /admin/sign-in", "POST /admin/sign-in", "POST /admin/sign-out",
	}},
	{noKey, "mail", []string{"GET /emails/:id/attachments/:attachment/download"}},
	{noKey, "", []string{"POST /feedback/:relay"}},
	{wholeServer + " metrics ", "", []string{"GET /metrics"}},

	{sendingKey + operators, "mail", []string{"GET /emails", "GET /emails/:id"}},
	{sendingKey + admins, "mail", []string{
		"POST /emails", "POST /emails/batch", "POST /alerts", "POST /emails/:id/resend", "GET /emails/:id/attachments",
		"GET /emails/:id/attachments/:attachment",
	}},
	{sendingKey + admins, "scheduled", []string{"PATCH /emails/:id", "POST /emails/:id/cancel"}},
	{sendingKey + admins, "test mail", []string{"GET /inbox", "GET /inbox/:id/raw", "DELETE /inbox"}},
	{sendingKey + admins + editor, "bulk", []string{"POST /bulk", "GET /bulk/:id", "POST /bulk/:id/pause", "POST /bulk/:id/resume", "POST /bulk/:id/cancel", "GET /bulk/:id/rejected.csv",
		"GET /bulk/:id/rows.csv"}},
	{sendingKey + operators, "suppression", []string{"GET /suppressions", "GET /suppressions/:id", "DELETE /suppressions/:id", "POST /suppressions/batch/remove"}},
	{sendingKey + admins, "suppression", []string{"POST /suppressions", "POST /suppressions/batch/add", "GET /suppressions/export.csv", "POST /suppressions/import"}},
	{noKey, "", []string{"GET /unsubscribe/:token", "POST /unsubscribe/:token"}},
	{operators, "", []string{"GET /dead-letters", "POST /dead-letters/retry"}},
	{admins, "", []string{"POST /dead-letters/delete", "GET /apps", "GET /apps/:name", "PATCH /apps/:name", "POST /apps/:name/cancel", "GET /apps/:name/usage"}},
	{admins, "key", []string{"GET /api-keys", "POST /api-keys", "PATCH /api-keys/:id", "DELETE /api-keys/:id"}},
	{admins, "domain", []string{"GET /domains", "POST /domains", "GET /domains/:id", "PATCH /domains/:id", "DELETE /domains/:id", "POST /domains/:id/verify"}},
	{admins, "webhook", []string{
		"GET /webhooks", "POST /webhooks", "GET /webhooks/:id", "PATCH /webhooks/:id", "DELETE /webhooks/:id", "POST /webhooks/:id/signing-secret/rotate",
	}},
	{admins + editor, "template", []string{
		"GET /templates", "POST /templates", "GET /templates/:id", "PATCH /templates/:id", "DELETE /templates/:id",
		"POST /templates/:id/publish", "POST /templates/:id/duplicate",
	}},
	{wholeServer, "", []string{"POST /queue/pause", "POST /queue/resume", "POST /queue/flush", "POST /erase", "POST /apps", "DELETE /apps/:name", "GET /audit"}},

	{operators, "mail", []string{"GET /admin", "GET /admin/mail", "GET /admin/mail/:id", "GET /admin/failed", "GET /admin/failed/retry", "POST /admin/failed/retry"}},
	{admins + editor, "bulk", []string{
		"GET /admin/templates", "GET /admin/templates/html", "POST /admin/templates/send",
		"GET /admin/bulk", "POST /admin/bulk", "GET /admin/bulk/:id", "POST /admin/bulk/:id/cancel", "GET /admin/bulk/:id/rejected.csv",
		"GET /admin/bulk/:id/cancel", "GET /admin/bulk/:id/rows.csv",
		"POST /admin/bulk/:id/pause", "POST /admin/bulk/:id/resume",
	}},
	{operators, "suppression", []string{"GET /admin/suppressions", "GET /admin/suppressions/lift", "POST /admin/suppressions/lift"}},
	{admins, "suppression", []string{"POST /admin/suppressions", "POST /admin/suppressions/import", "GET /admin/suppressions/export.csv"}},
	{admins + editor, "template", []string{
		"GET /admin/templates/new", "POST /admin/templates/new", "GET /admin/templates/new/preview", "POST /admin/templates/new/preview",
		"GET /admin/templates/:id", "POST /admin/templates/:id", "GET /admin/templates/:id/preview", "POST /admin/templates/:id/preview",
		"GET /admin/templates/:id/delete", "POST /admin/templates/:id/delete",
	}},
	{admins + editor, "staged", []string{
		"GET /admin/bulk/:id/edit", "POST /admin/bulk/:id/edit", "GET /admin/bulk/:id/preview", "GET /admin/bulk/:id/preview/:row", "GET /admin/bulk/:id/left-out.csv",
		"POST /admin/bulk/:id/test", "GET /admin/bulk/:id/start", "POST /admin/bulk/:id/start", "POST /admin/bulk/:id/discard",
	}},
	{admins, "scheduled", []string{
		"POST /admin/pause", "POST /admin/resume", "POST /admin/flush", "GET /admin/failed/export.csv", "GET /admin/failed/delete", "POST /admin/failed/delete",
		"GET /admin/mail/:id/html", "GET /admin/mail/:id/eml", "GET /admin/mail/:id/attachments/:index", "POST /admin/mail/:id/cancel", "POST /admin/mail/:id/send-now",
	}},
	{admins, "test mail", []string{
		"GET /admin/inbox", "GET /admin/inbox/:id", "GET /admin/inbox/:id/html", "GET /admin/inbox/:id/eml", "GET /admin/inbox/:id/attachments/:index",
		"GET /admin/inbox/clear", "POST /admin/inbox/clear",
	}},
	{admins, "domain", []string{
		"GET /admin/apps", "POST /admin/apps", "GET /admin/app", "POST /admin/app/settings", "POST /admin/app/pause", "POST /admin/app/keys", "POST /admin/app/test",
		"GET /admin/app/revoke", "POST /admin/app/revoke", "GET /admin/app/cancel", "POST /admin/app/cancel", "GET /admin/app/delete", "POST /admin/app/delete",
		"GET /admin/domains", "GET /admin/domains/add", "POST /admin/domains/add", "GET /admin/domains/:id", "POST /admin/domains/:id/verify",
		"GET /admin/domains/:id/delete", "POST /admin/domains/:id/delete", "GET /admin/audit",
	}},
	{admins, "webhook", []string{
		"GET /admin/webhooks", "POST /admin/webhooks", "GET /admin/webhooks/:id", "POST /admin/webhooks/:id", "POST /admin/webhooks/:id/status",
		"POST /admin/webhooks/:id/rotate", "POST /admin/webhooks/:id/delete",
	}},
}
