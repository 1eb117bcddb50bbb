package tagged

import (
	"reflect"
	"testing"
	"time"
)

type item struct {
	name  string
	added []byte
}

type record struct {
	count int
	items []item
	at    time.Time
	names []string
	last  bool
}

func (r *record) older(c *Codec) {
	Int(c, 1, &r.count)
	List(c, 3, &r.items, func(i *item, c *Codec) { c.Text(1, &i.name) })
}

func (r *record) newer(c *Codec) {
	Int(c, 1, &r.count)
	c.Time(2, &r.at)
	List(c, 3, &r.items, func(i *item, c *Codec) {
		c.Text(1, &i.name)
		c.Bytes(2, &i.added)
	})
	c.Group(4, func(c *Codec) { c.Texts(1, &r.names) })
	c.Bool(300, &r.last)
}

func full() *record {
	return &record{-7, []item{{"a", []byte{1}}, {}, {"c", nil}}, time.Unix(5, 6).UTC(), []string{"x", "", "z"}, true}
}

func TestOlderAndNewerLayoutsReadEachOther(t *testing.T) {
	known := &record{count: -7, items: []item{{name: "a"}, {}, {name: "c"}}}
	for name, c := range map[string]struct {
		write, read func(*record, *Codec)
		want        *record
	}{
		"the same":       {(*record).newer, (*record).newer, full()},
		"an older read":  {(*record).newer, (*record).older, known},
		"an older write": {(*record).older, (*record).newer, known},
	} {
		data, got := Marshal(nil, func(codec *Codec) { c.write(full(), codec) }), new(record)
		if err := Unmarshal(data, func(codec *Codec) { c.read(got, codec) }); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
		if len(data) != cap(data) {
			t.Errorf("%s: %d bytes were measured as %d", name, len(data), cap(data))
		}
	}
}

func TestFieldOfAnotherKindOrLengthIsDamage(t *testing.T) {
	data := Marshal(nil, func(c *Codec) { c.Text(1, new("text")) })
	for name, layout := range map[string]func(*Codec){
		"number": func(c *Codec) { Int(c, 1, new(0)) }, "array": func(c *Codec) { c.Array(1, make([]byte, 5)) },
	} {
		if Unmarshal(data, layout) == nil {
			t.Errorf("read text as: %s", name)
		}
	}
}
