package tagged

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// begin writes a field's tag if the field has a value, or reads on to that tag. It reports whether a value follows.
func (c *Codec) begin(number Number, kind protowire.Type, hasValue bool) bool {
	if c.mode != reading {
		if hasValue {
			c.putVarint(protowire.EncodeTag(number, kind))
		}
		return hasValue
	}
	found, foundKind, n := c.skipTo(number)
	if found != number || foundKind == protowire.EndGroupType {
		return false
	}
	if foundKind != kind {
		return c.advance(-1)
	}
	return c.advance(n)
}

// end closes a group.
func (c *Codec) end(number Number) {
	if c.mode != reading {
		c.putVarint(protowire.EncodeTag(number, protowire.EndGroupType))
	} else if found, kind, n := c.skipTo(protowire.MaxValidNumber); found == number && kind == protowire.EndGroupType {
		c.advance(n)
	} else {
		c.advance(-1)
	}
}

// skipTo passes the fields of this group that are below a number, and returns the next tag with its length.
func (c *Codec) skipTo(number Number) (found Number, kind protowire.Type, n int) {
	for {
		if found, kind, n = protowire.ConsumeTag(c.data); n < 0 {
			c.advance(n)
			return 0, 0, 0
		}
		if found >= number || kind == protowire.EndGroupType {
			return found, kind, n
		}
		c.advance(n)
		c.advance(protowire.ConsumeFieldValue(found, kind, c.data))
	}
}

// advance passes n bytes that were read. As in protowire, less than zero means that they could not be.
func (c *Codec) advance(n int) bool {
	if n < 0 {
		c.data, c.damaged = nil, true
		return false
	}
	c.data = c.data[n:]
	return true
}

func (c *Codec) putVarint(value uint64) {
	if c.mode == measuring {
		c.size += protowire.SizeVarint(value)
	} else {
		c.data = protowire.AppendVarint(c.data, value)
	}
}

// span writes text, or reads and returns its bytes.
func (c *Codec) span(text string) []byte {
	switch c.mode {
	case measuring:
		c.size += protowire.SizeBytes(len(text))
	case writing:
		c.data = protowire.AppendString(c.data, text)
	case reading:
		if read, n := protowire.ConsumeBytes(c.data); c.advance(n) && len(read) > 0 {
			return slices.Clip(read)
		}
	}
	return nil
}

func (c *Codec) text(text *string) {
	if read := c.span(*text); read != nil {
		*text = string(read)
	}
}
