package feedback

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"mailq/internal/mail"
	"mailq/internal/queue"
)

const (
	stampHeader = "X-Mailq-Stamp"
	// stampKey names the stamp among a provider's metadata.
	stampKey = "mailq"
)

// stamps makes and reads stamps. A stamp is a message's id and 64 zero bits, encrypted as one block. Nobody can make
// one without the server's key, and none needs storing.
type stamps struct{ cipher cipher.Block }

func newStamps(secret string) stamps {
	key := sha256.Sum256([]byte(secret))
	block, _ := aes.NewCipher(key[:]) // it fails only for a key of another size
	return stamps{block}
}

func (s stamps) make(id queue.ID) string {
	block := make([]byte, aes.BlockSize)
	binary.BigEndian.PutUint64(block, uint64(id))
	s.cipher.Encrypt(block, block)
	return hex.EncodeToString(block)
}

func (s stamps) read(stamp string) (id queue.ID, isOurs bool) {
	block, err := hex.DecodeString(strings.TrimSpace(stamp))
	if err != nil || len(block) != aes.BlockSize {
		return 0, false
	}
	s.cipher.Decrypt(block, block)
	if binary.BigEndian.Uint64(block[8:]) != 0 {
		return 0, false
	}
	return queue.ID(binary.BigEndian.Uint64(block)), true
}

// A Stamper marks the mail that goes through one relay. A nil Stamper marks none.
type Stamper struct {
	stamps   stamps
	provider provider // the zero one unless the relay's events are posted to us
}

// Stamper is nil if no relay has feedback. Else all mail is stamped, since one mailbox may get every relay's bounces.
func (s *Service) Stamper(relayName string) *Stamper {
	if !slices.ContainsFunc(s.sources, s.getsFeedback) {
		return nil
	}
	stamper := &Stamper{stamps: s.stamps}
	if from := s.source(relayName); s.secretsOf(from).Post != "" {
		stamper.provider = providers[from.Provider]
	}
	return stamper
}

// Headers are those to send a message with, in place of its own of the same names.
func (s *Stamper) Headers(id queue.ID, m *mail.Message) []mail.Header {
	if s == nil {
		return nil
	}
	stamp := s.stamps.make(id)
	headers := append(make([]mail.Header, 0, 2), mail.Header{Name: stampHeader, Value: stamp})
	if s.provider.metadata != nil {
		if header, fits := s.provider.metadata(m, stamp); fits {
			headers = append(headers, header)
		}
	}
	return headers
}

// RelayID is the provider's name for the message in its 250 reply. It is empty unless events may need it.
func (s *Stamper) RelayID(reply string) string {
	if s == nil || !s.provider.repliesWithID {
		return ""
	}
	reply = strings.TrimSpace(reply)
	if id := unbracketed(reply[strings.LastIndexByte(reply, ' ')+1:]); isRelayID(id) && !plainWord.MatchString(id) {
		return id
	}
	return ""
}

var plainWord = regexp.MustCompile(`^(?:[A-Za-z]{1,12}\.?|2\d\d|2\.\d\.\d)$`)

func isRelayID(id string) bool {
	return id != "" && len(id) <= maxRelayID && !strings.ContainsFunc(id, func(r rune) bool { return r <= ' ' || r > '~' })
}

func unbracketed(id string) string { return strings.Trim(id, "<>") }
