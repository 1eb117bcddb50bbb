package store

import (
	"bytes"
	"hash/crc32"
	"strconv"
	"strings"
)

// A term is something that the index knows of a message: a gram, which is three bytes of its text, or the hash of a
// whole value. Blocks store terms, so any change to how they are made needs a migration that drops all blocks.
type term uint32

const (
	// noTerm is one that no message has.
	noTerm term = 1 << 24
	// unsentTerm is on the messages that had not ended, whose results may be anything by now.
	unsentTerm term = 2 << 24
	// newResultTerm is on no message either, and so finds only those whose results may have changed.
	newResultTerm = noTerm | resultBit

	hashedBit term = 1 << 31
	resultBit term = 1 << 30 // the value is part of the result, and not of what was accepted
)

func (t term) isGram() bool     { return t < noTerm }
func (t term) isOfResult() bool { return t&resultBit != 0 }

// A field keeps equal values of different kinds apart.
type field uint32

const (
	laneField field = iota + 1
	ownerField
	bulkField
	addressField
	messageIDField
	senderField
	senderDomainField
	tagField
	// These are part of the result.
	statusField
	lastEventField
	reasonField
	causeField
	wordField
)

func hashed[Text string | []byte](f field, value Text) term {
	t := term(crc32.Update(uint32(f)*0x9e3779b1, crc32.IEEETable, []byte(value)))>>2 | hashedBit
	if f >= statusField {
		t |= resultBit
	}
	return t
}

// gramAt fills up with zeros at the end of the text.
func gramAt[Text string | []byte](text Text, i int) term {
	gram := term(text[i]) << 16
	if i+1 < len(text) {
		gram |= term(text[i+1]) << 8
	}
	if i+2 < len(text) {
		gram |= term(text[i+2])
	}
	return gram
}

// finds reports whether a stored term answers a search for t. Two bytes are found by any gram that starts with them.
func (t term) finds(stored term) bool {
	return t == stored || t.isGram() && t&0xff == 0 && t>>8 == stored>>8
}

// gramsToFind picks grams from all along a text, since each costs a read for each block. It leaves out those in except.
func gramsToFind(text, except string) (grams []term) {
	const enough, most = 12, 40
	last, step := max(len(text)-3, 0), min(len(text)/enough+1, 3)
	// From the end, where a subject has its numbers and an id its random part.
	for i := last; i > -step && len(grams) < most; i -= step {
		if gram := text[max(i, 0):min(max(i, 0)+3, len(text))]; !strings.Contains(except, gram) {
			grams = append(grams, gramAt(gram, 0))
		}
	}
	return grams
}

// syntaxGrams are in every summary, and are left out lest a search for "reply" has to read every message.
var syntaxGrams = func() (grams [1 << 12]term) {
	for i := range len(mailboxSyntax) - 2 {
		gram := gramAt(mailboxSyntax, i)
		grams[gram.scrambled(12)] = gram
	}
	return grams
}()

// scrambled spreads terms evenly over so many bits.
func (t term) scrambled(bits int) int { return int(t * 0x9e3779b1 >> (32 - bits)) }

// An indexed is what the index reads of a message.
type indexed struct {
	id, bulk                 ID
	lane, owner              string
	status                   Status
	reason                   Reason
	search, summary, history []byte
	lowerSummary             []byte // kept for its memory
}

// terms appends those of a message, in no order and with repeats.
func (m *indexed) terms(terms []term) []term {
	terms = append(terms, hashed(laneField, m.lane), hashed(ownerField, m.owner), bulkTerm(m.bulk),
		hashed(statusField, string(m.status)), hashed(lastEventField, string(LastEvent(m.status, m.reason))))
	if !m.status.Final() {
		terms = append(terms, unsentTerm)
	}
	m.lowerSummary = lowerASCII(m.lowerSummary[:0], m.summary)
	terms = textTerms(terms, m.search, m.lowerSummary)
	terms = addressTerms(terms, m.search)
	terms = messageIDTerms(terms, m.summary)
	terms = senderTerms(terms, m.lowerSummary)
	terms = tagTerms(terms, m.summary)
	return replyTerms(terms, m.history)
}

func bulkTerm(id ID) term { return hashed(bulkField, strconv.FormatInt(int64(id), 10)) }

// textTerms are the grams of the subject, the addresses and the mailboxes, and each of their bytes alone.
func textTerms(terms []term, search, lowerSummary []byte) []term {
	var seen [256]bool
	add := func(gram term) {
		if terms = append(terms, gram); !seen[byte(gram>>16)] {
			seen[byte(gram>>16)], terms = true, append(terms, gram&0xff0000)
		}
	}
	for i := range search {
		add(gramAt(search, i))
	}
	_, mailboxes, _ := bytes.Cut(lowerSummary, []byte(beforeSender))
	for i := range bytes.LastIndex(mailboxes, []byte(afterMailboxes)) {
		if gram := gramAt(mailboxes, i); syntaxGrams[gram.scrambled(12)] != gram {
			add(gram)
		}
	}
	return terms
}

// addressTerms are the lines after the subject.
func addressTerms(terms []term, search []byte) []term {
	_, addresses, _ := bytes.Cut(search, []byte("\n"))
	for address := range bytes.SplitSeq(addresses, []byte("\n")) {
		terms = append(terms, hashed(addressField, address))
	}
	return terms
}

func messageIDTerms(terms []term, summary []byte) []term {
	id, _, _ := bytes.Cut(bytes.TrimPrefix(summary, []byte(beforeMessageID)), []byte(`"`))
	return append(terms, hashed(messageIDField, id))
}

func senderTerms(terms []term, lowerSummary []byte) []term {
	sender, _, _ := bytes.Cut(lowerSummary, []byte(afterSender))
	sender = bytes.TrimSuffix(sender, []byte(closeAngle))
	return append(terms, senderTerm(sender), senderDomainTerm(sender))
}

// senderTerm takes JSON that ends in the address.
func senderTerm(text []byte) term {
	return hashed(senderField, afterLast(afterLast(text, `"`), openAngle))
}

func senderDomainTerm(text []byte) term { return hashed(senderDomainField, afterLast(text, "@")) }

func afterLast(text []byte, mark string) []byte {
	if i := bytes.LastIndex(text, []byte(mark)); i >= 0 {
		return text[i+len(mark):]
	}
	return text
}

// tagTerms are each tag's name, and its name with its value.
func tagTerms(terms []term, summary []byte) []term {
	for {
		var found bool
		if _, summary, found = bytes.Cut(summary, []byte(beforeTag)); !found {
			return terms
		}
		for _, end := range []string{`",`, `"}`} {
			if text, _, found := bytes.Cut(summary, []byte(end)); found {
				terms = append(terms, hashed(tagField, text))
			}
		}
	}
}

// replyTerms are those of each word that InReply can find.
func replyTerms(terms []term, history []byte) []term {
	for i, b := range history {
		if b == ' ' || b == '=' || b == '[' {
			terms = wordTerms(terms, history[i+1:])
		} else if b == openAngle[0] && bytes.HasPrefix(history[i:], []byte(openAngle)) {
			terms = wordTerms(terms, history[i+len(openAngle):])
		}
	}
	return terms
}

// wordTerms are a few starts of the word at the start of text. One would not do, since many relays' ids start alike.
func wordTerms(terms []term, text []byte) []term {
	for i, b := range text[:min(len(text), 20)] {
		if b == ' ' || b == '"' {
			break
		}
		if length := i + 1; length == 6 || length == 12 || length == 20 {
			terms = append(terms, hashed(wordField, text[:length]))
		}
	}
	return terms
}

// lowerASCII appends text as the databases compare it, which know the case of ASCII letters only.
func lowerASCII[Text string | []byte](lower []byte, text Text) []byte {
	lower = append(lower, text...)
	for i := len(lower) - len(text); i < len(lower); i++ {
		if lower[i]-'A' <= 'Z'-'A' {
			lower[i] += 'a' - 'A'
		}
	}
	return lower
}
