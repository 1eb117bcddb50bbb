// Package tagged stores a value as numbered fields, in protobuf's wire format, so that fields can be added without a
// new format: a reader skips those that it does not know, and leaves those that are absent at zero.
//
// A layout is one function, for writing and reading alike, which names its fields in rising order. Unlike generated
// protobuf code, reading leaves large values where they are.
package tagged

import (
	"errors"
	"slices"
	"time"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
)

// A Number names a field within its group.
type Number = protowire.Number

// ErrDamaged means that data is cut short, or is not what its layout wrote.
var ErrDamaged = errors.New("the tagged fields are damaged")

type mode int

const (
	measuring mode = iota
	writing
	reading
)

// A Codec moves fields to or from their stored form. It changes them only when reading.
type Codec struct {
	mode    mode
	data    []byte // written so far, or left to read
	size    int    // measured so far
	damaged bool
}

// The whole is a group, whose end tag shows that nothing was cut off.
const whole Number = 1

// Marshal returns prefix, followed by the fields of a layout.
func Marshal(prefix []byte, layout func(*Codec)) []byte {
	// Measuring first makes it one allocation, however large the values are.
	c := Codec{mode: measuring}
	c.Group(whole, layout)
	c = Codec{mode: writing, data: append(make([]byte, 0, len(prefix)+c.size), prefix...)}
	c.Group(whole, layout)
	return c.data
}

// Unmarshal reads what Marshal wrote after its prefix. Bytes and LongText stay in data, which must not change afterwards.
func Unmarshal(data []byte, layout func(*Codec)) error {
	c := Codec{mode: reading, data: data}
	if c.Group(whole, layout); c.damaged || len(c.data) > 0 {
		return ErrDamaged
	}
	return nil
}

// Group codes a value that has fields of its own.
func (c *Codec) Group(number Number, layout func(*Codec)) {
	if c.begin(number, protowire.StartGroupType, true) {
		layout(c)
		c.end(number)
	}
}

// List codes a group for each item.
func List[T any](c *Codec, number Number, list *[]T, layout func(*T, *Codec)) {
	for i := 0; c.begin(number, protowire.StartGroupType, i < len(*list)); i++ {
		if c.mode == reading {
			*list = append(*list, *new(T))
		}
		layout(&(*list)[i], c)
		c.end(number)
	}
}

// Int codes a whole number.
func Int[N ~int | ~int64](c *Codec, number Number, value *N) {
	if !c.begin(number, protowire.VarintType, *value != 0) {
		return
	}
	if c.mode != reading {
		c.putVarint(uint64(*value))
	} else if read, n := protowire.ConsumeVarint(c.data); c.advance(n) {
		*value = N(read)
	}
}

// Bool codes a truth value.
func (c *Codec) Bool(number Number, value *bool) {
	var n int
	if *value {
		n = 1
	}
	if Int(c, number, &n); c.mode == reading {
		*value = n != 0
	}
}

// Time codes a moment, which is read in UTC.
func (c *Codec) Time(number Number, at *time.Time) {
	var nanos int64
	if !at.IsZero() {
		nanos = at.UnixNano()
	}
	if Int(c, number, &nanos); c.mode == reading && nanos != 0 {
		*at = time.Unix(0, nanos).UTC()
	}
}

// Text codes a string that is copied when read, so that keeping it does not keep all the data.
func (c *Codec) Text(number Number, text *string) {
	if c.begin(number, protowire.BytesType, *text != "") {
		c.text(text)
	}
}

// Texts codes a list of them.
func (c *Codec) Texts(number Number, list *[]string) {
	for i := 0; c.begin(number, protowire.BytesType, i < len(*list)); i++ {
		if c.mode == reading {
			*list = append(*list, "")
		}
		c.text(&(*list)[i])
	}
}

// LongText codes a string that is not copied when read.
func (c *Codec) LongText(number Number, text *string) {
	if c.begin(number, protowire.BytesType, *text != "") {
		if read := c.span(*text); read != nil {
			*text = view(read)
		}
	}
}

// Bytes codes bytes that are not copied when read.
func (c *Codec) Bytes(number Number, data *[]byte) {
	if c.begin(number, protowire.BytesType, len(*data) > 0) {
		if read := c.span(view(*data)); read != nil {
			*data = read
		}
	}
}

// Array codes bytes of a fixed length, such as a hash.
func (c *Codec) Array(number Number, array []byte) {
	if c.begin(number, protowire.BytesType, slices.Max(array) > 0) {
		if read := c.span(view(array)); c.mode == reading {
			copy(array, read)
			c.damaged = c.damaged || len(read) != len(array)
		}
	}
}

func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
