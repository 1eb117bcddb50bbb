package mail

import (
	"mailq/internal/input"
	"mailq/internal/mail/template"
)

// Names that have moved to other packages.
type (
	Error     = input.Error
	Templates = template.Set
)

const Invalid = input.Invalid

var LoadTemplates = template.Load
