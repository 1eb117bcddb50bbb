package library

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"mailq/internal/apps"
	"mailq/internal/input"
	"mailq/internal/mail/template"
	"mailq/internal/store"
)

// A Step says how far a change goes.
type Step int

const (
	// SaveUnfinished keeps a draft even if it does not compile.
	SaveUnfinished Step = iota
	// Save keeps a draft.
	Save
	// Publish also puts the draft to use.
	Publish
)

// An Edit changes a template's name, alias or document. It is called again if another change comes first.
type Edit func(*Template) error

// Create adds a template to the caller's app, or to the server if it acts for none.
func (l *Library) Create(ctx context.Context, caller apps.Caller, step Step, edit Edit) (Template, error) {
	return l.write(ctx, caller, "template.create", step, edit, func() (Template, error) {
		return Template{Head: Head{ID: uuid.NewString(), App: caller.App(), CreatedAt: l.store.Now()}}, nil
	})
}

// Change edits a template. A change to its document makes a new version, and one that changes nothing is not recorded.
func (l *Library) Change(ctx context.Context, caller apps.Caller, key string, step Step, edit Edit) (Template, error) {
	return l.write(ctx, caller, "template.update", step, edit, func() (Template, error) { return l.Get(ctx, caller, key) })
}

// Duplicate copies a template's draft, without its alias, within its app.
func (l *Library) Duplicate(ctx context.Context, caller apps.Caller, key string) (Template, error) {
	original, err := l.Get(ctx, caller, key)
	if err != nil {
		return original, err
	}
	if original.App != "" {
		caller = caller.For(original.App)
	}
	return l.Create(ctx, caller, SaveUnfinished, func(t *Template) error {
		t.Name, t.Document = fmt.Sprintf("%.*s (copy)", maxName-len(" (copy)"), original.Name), original.Document
		return nil
	})
}

// Delete removes a template and its history. Mail that was accepted with it still goes out.
func (l *Library) Delete(ctx context.Context, caller apps.Caller, key string) (t Template, err error) {
	err = l.commit(ctx, caller, "template.delete", func(*apps.Snapshot) (apps.Plan, error) {
		t, err = l.Get(ctx, caller, key)
		return apps.Write(apps.Of(t.Key(), t.App), store.DeleteTemplate(t.ID)), err
	})
	return t, err
}

// Key is what an email best names the template by.
func (t Template) Key() string { return cmp.Or(t.Alias, t.ID) }

var errUnchanged = errors.New("nothing has changed")

func (l *Library) commit(ctx context.Context, caller apps.Caller, action apps.Action, plan func(*apps.Snapshot) (apps.Plan, error)) error {
	err := l.apps.ChangeWith(ctx, apps.EditTemplates, caller, action, plan)
	if err != nil && !errors.Is(err, errUnchanged) {
		return err
	}
	if l.refresh(context.WithoutCancel(ctx)) != nil {
		l.wake() // the change is made all the same
	}
	return nil
}

func (l *Library) write(ctx context.Context, caller apps.Caller, action apps.Action, step Step, edit Edit, read func() (Template, error)) (t Template, err error) {
	if step == Publish {
		action = "template.publish"
	}
	err = l.commit(ctx, caller, action, func(now *apps.Snapshot) (plan apps.Plan, err error) {
		if t, err = read(); err != nil {
			return plan, err
		}
		if t.Version == 0 {
			if plan.Writes, err = now.Keep(caller); err != nil {
				return plan, err
			}
		}
		writes, err := l.plan(ctx, caller, &t, step, edit)
		return apps.Write(apps.Of(fmt.Sprintf("version %d of %s", t.Version, t.Key()), t.App), append(plan.Writes, writes...)...), err
	})
	return t, err
}

// plan edits t, and returns what stores the result.
func (l *Library) plan(ctx context.Context, caller apps.Caller, t *Template, step Step, edit Edit) (writes []store.Checkpoint, err error) {
	before, oldDocument := t.Head, encode(t.Document)
	if err := edit(t); err != nil {
		return nil, err
	}
	if err := t.check(); err != nil {
		return nil, err
	}
	document, now := encode(t.Document), l.store.Now()
	isNewVersion := t.Version == 0 || !bytes.Equal(document, oldDocument)
	if isNewVersion || t.Name != before.Name || t.Alias != before.Alias {
		// An editor tells by this time whether another has saved, so it must move whatever the clocks say.
		t.UpdatedAt = time.UnixMicro(max(now.UnixMicro(), before.UpdatedAt.UnixMicro()+1))
		if isNewVersion {
			t.Version++
			writes = store.AddTemplateVersion(t.Head, caller.Name(), document)
		}
		writes = append(writes, store.PutTemplate(t.Head))
	}
	if step != SaveUnfinished {
		version, err := l.Compile(*t)
		if err != nil {
			return nil, input.Invalidf("%.2000v", err)
		}
		if source := version.Source; step == Publish && (t.Version != t.PublishedVersion || !bytes.Equal(source.Hash[:], t.SourceHash)) {
			t.PublishedVersion, t.PublishedAt, t.SourceHash, t.SourceSize = t.Version, now, source.Hash[:], len(source.Data)
			writes = append(writes, store.PublishTemplate(t.Head, source.Data)...)
		}
	}
	if writes == nil {
		return nil, errUnchanged
	}
	return writes, cmp.Or(l.checkAmongOthers(ctx, t.Head, before), l.store.RoomFor(ctx, store.HighMail, []store.Draft{{Payload: document}}))
}

func encode(d template.Document) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(d) // it is text, and values that came from JSON
	return encoded.Bytes()
}
