package store

import (
	"context"
	"errors"
	"slices"
)

// redactDirectory takes the address out of apps' allow_to, and blanks it where it names a key or an operator.
func (e *erasure) redactDirectory(ctx context.Context) error {
	for {
		d, err := e.Directory(ctx)
		if err != nil {
			return err
		}
		var changes []Checkpoint
		for _, app := range d.Apps {
			if slices.ContainsFunc(app.AllowTo, e.isErased) {
				app.AllowTo = slices.DeleteFunc(app.AllowTo, e.isErased)
				changes = append(changes, PutApp(app))
			}
		}
		for _, key := range d.Keys {
			if name := e.Redact(key.Name); name != key.Name {
				key.Name = name
				changes = append(changes, PutAPIKey(key))
			}
		}
		actors, err := collect(e.query(ctx, `SELECT actor FROM audit UNION SELECT author FROM template_versions`), scanValue[string])
		for _, actor := range actors {
			if blanked := e.Redact(actor); blanked != actor {
				changes = append(changes, execute(`UPDATE audit SET actor = ? WHERE actor = ?`, blanked, actor),
					execute(`UPDATE template_versions SET author = ? WHERE author = ?`, blanked, actor))
			}
		}
		if err != nil || changes == nil {
			return err
		}
		if err := e.ChangeDirectory(d.Version, changes...); !errors.Is(err, ErrMarkMoved) {
			return err
		}
	}
}
