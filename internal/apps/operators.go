package apps

import (
	"errors"
	"strings"
)

// An Operator is a person with a key of their own.
type Operator struct {
	Name   string
	Role   string
	App    string // the only one that the role holds for, if any
	Secret string
}

const supportRights = SignIn | Oversee | LookUp | Retry

var roles = map[string]Right{"admin": allRights, "editor": supportRights | Compose | EditTemplates, "support": supportRights}

// ParseOperator reads name:role:secret, or name:role@app:secret. Its errors quote nothing, since the parts may have
// been swapped, and finish the sentence "The entry …".
func ParseOperator(entry string) (o Operator, err error) {
	name, rest, _ := strings.Cut(entry, ":")
	role, secret, _ := strings.Cut(rest, ":")
	role, app, forOneApp := strings.Cut(role, "@")
	o = Operator{strings.TrimSpace(name), strings.ToLower(strings.TrimSpace(role)), strings.TrimSpace(app), strings.TrimSpace(secret)}
	switch {
	case o.Name == "" || o.Secret == "":
		err = errors.New("is not name:role:secret")
	case o.Name == AdminKeyName:
		err = errors.New("has the name that stands for MAILQ_ADMIN_KEY in the audit trail")
	case roles[o.Role] == 0 || forOneApp && (o.App == "" || roles[o.Role] == allRights):
		err = errors.New("has none of the roles admin, editor, support, editor@APP and support@APP")
	}
	return o, err
}

func (o Operator) caller() Caller {
	caller := Caller{name: o.Name, rights: roles[o.Role]}
	if o.App != "" {
		return caller.For(o.App)
	}
	return caller
}
