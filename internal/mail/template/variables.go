package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"mailq/internal/input"
	"mailq/internal/strictjson"
)

const (
	maxVariableDepth = 32
	// Decoded, a name or value of two bytes may take a hundred times that.
	maxVariableParts = 100_000
)

// Variables are the values that a template is filled with. Decoded numbers are
// json.Number, so they keep the digits that they were written with.
type Variables map[string]any

// ReadJSON counts a request's variables before it builds any of them.
func (v *Variables) ReadJSON(r strictjson.Reader) error {
	start, depth := r.InputOffset(), r.StackDepth()
	for parts := 0; parts == 0 || r.StackDepth() > depth; {
		token, err := r.ReadToken()
		if err != nil {
			return err
		}
		if kind := token.Kind(); kind != '}' && kind != ']' {
			parts++
		}
		if parts > maxVariableParts {
			return input.Invalidf("variables hold more than 100,000 names and values")
		}
	}
	raw := r.Since(start)
	if len(raw) > maxRenderedBytes {
		return input.OverLimit(r.Path(), maxRenderedBytes)
	}
	return v.UnmarshalJSON(raw)
}

// UnmarshalJSON reads a JSON object that is nested at most 32 deep.
func (v *Variables) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	object, ok := value.(map[string]any)
	if !ok && value != nil {
		return errors.New(`variables must be an object, such as {"name": "Ada"}`)
	}
	if variableDeeperThan(value, maxVariableDepth) {
		return fmt.Errorf("variables are nested more than %d deep", maxVariableDepth)
	}
	*v = object
	return nil
}

func variableDeeperThan(value any, depth int) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			if variableDeeperThan(member, depth-1) {
				return true
			}
		}
		return depth < 1
	case []any:
		for _, item := range value {
			if variableDeeperThan(item, depth-1) {
				return true
			}
		}
		return depth < 1
	}
	return false
}

// WithDefaults fills in what is missing or null. It copies v only if it must,
// and never changes it.
func (v Variables) WithDefaults(defaults Variables) Variables {
	filled, copied := v, false
	for name, fallback := range defaults {
		if v[name] != nil {
			continue
		}
		if !copied {
			filled, copied = make(Variables, len(v)+len(defaults)), true
			maps.Copy(filled, v)
		}
		filled[name] = fallback
	}
	return filled
}
