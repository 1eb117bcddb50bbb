package store

import (
	"context"
	"time"
)

// keptVersions is how many of a template's published versions are kept, and how many of its others.
const keptVersions = 20

// A Template is a stored template, without its content. Changes go through ChangeDirectory.
type Template struct {
	ID, App, Name, Alias              string
	CreatedAt, UpdatedAt, PublishedAt time.Time
	Version, PublishedVersion         int // the latter is 0 until it is published
	SourceHash                        []byte
	SourceSize                        int
}

// A TemplateVersion is one saving of a template.
type TemplateVersion struct {
	Number               int
	Author               string
	SavedAt, PublishedAt time.Time
}

// Templates returns every app's, newest first.
func (s *Store) Templates(ctx context.Context) ([]Template, error) {
	return s.templatesWhere(ctx, `true`)
}

// FindTemplate returns the template with an id, or an app's with that alias, or ErrNotFound.
func (s *Store) FindTemplate(ctx context.Context, app, idOrAlias string) (Template, error) {
	return onlyRow(s.templatesWhere(ctx, `id = ? OR app = ? AND alias = ? AND alias <> ''`, idOrAlias, app, idOrAlias))
}

func (s *Store) templatesWhere(ctx context.Context, condition string, args ...any) ([]Template, error) {
	return collect(s.query(ctx, `SELECT id, app, name, alias, created_at, updated_at, published_at, version, published_version,
		source_hash, coalesce(length(source), 0) FROM templates WHERE `+condition+` ORDER BY created_at DESC, id`, args...),
		func(scan scanner, t *Template) error {
			return scan(&t.ID, &t.App, &t.Name, &t.Alias, asTime(&t.CreatedAt), asTime(&t.UpdatedAt), asTime(&t.PublishedAt),
				&t.Version, &t.PublishedVersion, &t.SourceHash, &t.SourceSize)
		})
}

// TemplateSource returns what was last published, or ErrNotFound.
func (s *Store) TemplateSource(ctx context.Context, id string) ([]byte, error) {
	return onlyRow(collect(s.query(ctx, `SELECT source FROM templates WHERE id = ? AND published_version > 0`, id), scanValue[[]byte]))
}

// TemplateDocument returns the content of a version, or ErrNotFound.
func (s *Store) TemplateDocument(ctx context.Context, id string, number int) ([]byte, error) {
	return onlyRow(collect(s.query(ctx, `SELECT document FROM template_versions WHERE template_id = ? AND number = ?`, id, number), scanValue[[]byte]))
}

// TemplateVersions returns those that are kept, newest first.
func (s *Store) TemplateVersions(ctx context.Context, id string) ([]TemplateVersion, error) {
	return collect(s.query(ctx, `SELECT number, author, saved_at, published_at FROM template_versions WHERE template_id = ? ORDER BY number DESC`, id),
		func(scan scanner, v *TemplateVersion) error {
			return scan(&v.Number, &v.Author, asTime(&v.SavedAt), asTime(&v.PublishedAt))
		})
}

// PutTemplate adds a template, or changes all but what is published of it.
func PutTemplate(t Template) Checkpoint {
	return execute(`INSERT INTO templates (id, app, name, alias, created_at, updated_at, version, published_version, published_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0) ON CONFLICT (id) DO UPDATE
		SET name = excluded.name, alias = excluded.alias, updated_at = excluded.updated_at, version = excluded.version`,
		t.ID, t.App, t.Name, t.Alias, micros(t.CreatedAt), micros(t.UpdatedAt), t.Version)
}

// AddTemplateVersion stores the content of t.Version.
func AddTemplateVersion(t Template, author string, document []byte) []Checkpoint {
	return []Checkpoint{
		execute(`INSERT INTO template_versions (template_id, number, author, saved_at, published_at, document) VALUES (?, ?, ?, ?, 0, ?)`,
			t.ID, t.Version, author, micros(t.UpdatedAt), document),
		forgetOldVersions(t.ID, `published_at = 0`),
	}
}

// PublishTemplate puts t.PublishedVersion to use.
func PublishTemplate(t Template, source []byte) []Checkpoint {
	return []Checkpoint{
		execute(`UPDATE templates SET published_version = ?, published_at = ?, source_hash = ?, source = ? WHERE id = ?`,
			t.PublishedVersion, micros(t.PublishedAt), t.SourceHash, source, t.ID),
		execute(`UPDATE template_versions SET published_at = ? WHERE template_id = ? AND number = ?`, micros(t.PublishedAt), t.ID, t.PublishedVersion),
		forgetOldVersions(t.ID, `published_at > 0`),
	}
}

func forgetOldVersions(id, kind string) Checkpoint {
	versions := ` FROM template_versions WHERE template_id = ? AND ` + kind
	return execute(`DELETE`+versions+` AND number NOT IN (SELECT number`+versions+` ORDER BY number DESC LIMIT ?)`, id, id, keptVersions)
}

// DeleteTemplate deletes a template and its versions. Mail holds its own copy.
func DeleteTemplate(id string) Checkpoint { return deleteTemplates(`id = ?`, id) }

func deleteTemplates(condition, value string) Checkpoint {
	return func(tx *txn) error {
		if _, err := tx.exec(`DELETE FROM template_versions WHERE template_id IN (SELECT id FROM templates WHERE `+condition+`)`, value); err != nil {
			return err
		}
		return execute(`DELETE FROM templates WHERE `+condition, value)(tx)
	}
}
