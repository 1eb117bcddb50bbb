package mail

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"maps"
	"strings"
	"testing"

	"mailq/internal/mail/template"
)

func TestSingleEmailsShareAnAttachmentThatIsLargeOrComesAgain(t *testing.T) {
	tiny, small, large := make([]byte, leastSharedIfRepeated-1), make([]byte, leastShared-1), make([]byte, leastShared)
	c := bareComposer(t)
	for _, want := range []map[Hash][]byte{{sha256.Sum256(large): large}, {sha256.Sum256(large): large, sha256.Sum256(small): small}} {
		d := deliver(t, c, object{"attachments": []object{{"content": tiny}, {"content": small}, {"content": large}}}, modernWire())
		same(t, "shared", maps.Collect(d.message.Shared), want)
		same(t, "files", [][]byte{d.Attachments[0].Content, d.Attachments[1].Content, d.Attachments[2].Content}, [][]byte{tiny, small, large})
	}
}

func TestMessagesOfASharedEmailHoldOnlyWhatDiffers(t *testing.T) {
	long := strings.Repeat("long ", 1000)
	c := composerWithInvoice(t)
	invoice, err := c.Templates().Version("invoice")
	noError(t, err)
	for version, fields := range map[*template.Version]object{
		nil:     {"html": long, "text": long + "text"},
		invoice: invoiceFields("template", object{"id": "invoice", "variables": object{"name": long, "number": 1}}),
	} {
		fields["attachments"] = []object{{"content": []byte(long + "file")}}
		e, err := Decode(requestWith(t, fields))
		noError(t, err)
		noError(t, e.Share(version))
		clear(e.Attachments) // so that a second look at them would fail
		if version != nil {
			e.Template.Variables["number"] = "2"
		}
		m, err := c.Accept(e, acceptTime())
		noError(t, err)
		if size := len(m.Marshal()); size > 500 {
			t.Errorf("the message has %d bytes of its own", size)
		}
		d := storeAndBuild(t, c, m, modernWire())
		mentions(t, d.HTML, map[bool]string{true: "2 for "}[version != nil]+long)
		same(t, "file", string(d.Attachments[0].Content), long+"file")
	}
}

func TestSharedContentThatIsCutShortOrOutOfReachIsNotSent(t *testing.T) {
	m, err := acceptJSON(bareComposer(t), requestWith(t, object{"attachments": []object{{"content": make([]byte, leastShared)}}}))
	noError(t, err)
	_, err = bareComposer(t).Open(m.Marshal(), func(Hash) ([]byte, error) { return make([]byte, 10), nil })
	same(t, "cut short, it is unreadable", errors.Is(err, ErrUnreadable), true)
	_, err = bareComposer(t).Open(m.Marshal(), func(Hash) ([]byte, error) { return nil, io.ErrClosedPipe })
	same(t, "error of the fetch", err, io.ErrClosedPipe)
}

func TestSharedAttachmentIsReadOnceAndArrivesWholeEachTime(t *testing.T) {
	c, file := bareComposer(t), []byte(strings.Repeat("line\n\x00\xff", leastShared))
	m, err := acceptJSON(c, requestWith(t, object{"attachments": []object{{"content": file}}}))
	noError(t, err)
	reads := 0
	for range 3 {
		opened, err := c.Open(m.Marshal(), func(Hash) ([]byte, error) { reads++; return file, nil })
		noError(t, err)
		var out bytes.Buffer
		_, err = c.Build(&out, opened, modernWire())
		noError(t, err)
		files, err := Files(out.Bytes())
		noError(t, err)
		same(t, "arrived whole", bytes.Equal(files[0].Content, file), true)
	}
	same(t, "reads", reads, 1)
}

func TestContentCacheKeepsTheLatestThatFit(t *testing.T) {
	c, data := newContentCache(), make([]byte, largestCachedContent+1)
	for i := range byte(10) {
		c.add(Hash{i}, data[:largestCachedContent])
	}
	c.add(Hash{10}, data)
	same(t, "kept", c.entries.Keys(), []Hash{{7}, {8}, {9}})
}
