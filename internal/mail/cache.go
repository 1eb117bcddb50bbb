package mail

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"mailq/internal/mail/template"
)

// recent is what a Composer remembers by hash. It can never be out of date.
type recent struct {
	// These spare the messages of a bulk job, or of an edited template, a read and a compilation each.
	contents  *lru.Cache[Hash, []byte]
	templates *lru.Cache[Hash, *template.Template]

	attachments *lru.Cache[Hash, struct{}] // that were accepted, to notice one that comes again
}

const largestRecentContent = 256 << 10

func newRecent() (r recent) {
	// These fail only for a size of zero.
	r.contents, _ = lru.New[Hash, []byte](32)
	r.templates, _ = lru.New[Hash, *template.Template](128)
	r.attachments, _ = lru.New[Hash, struct{}](1024)
	return r
}
