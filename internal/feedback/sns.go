package feedback

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"mailq/internal/input"
)

// ErrNotConfirmed means that SNS could not be told that we want its notifications.
var ErrNotConfirmed = errors.New("could not confirm the subscription with SNS")

// snsHost asks for a region's name in the middle: sns.s3-us-west-2.amazonaws.com would be somebody's bucket.
var snsHost = regexp.MustCompile(`^sns\.[a-z]{2,4}(-[a-z]+)+-\d+\.amazonaws\.(com|com\.cn|eu)$`)

type snsEnvelope struct{ Type, Message, TopicArn, SubscribeURL string }

// unwrapSNS also takes what SNS posts under "raw message delivery", which has no envelope.
func unwrapSNS(object []byte) []byte {
	if envelope := decode[snsEnvelope](object); envelope.Type == "Notification" {
		return []byte(envelope.Message)
	}
	return object
}

func newSNSClient(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport: transport, Timeout: 10 * time.Second,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (s *Service) confirmSubscription(ctx context.Context, envelope snsEnvelope) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, envelope.SubscribeURL, nil)
	if err != nil || request.URL.Scheme != "https" || request.URL.User != nil || !snsHost.MatchString(request.URL.Host) {
		return input.Invalidf("SubscribeURL is not at https://sns.REGION.amazonaws.com, so it was not opened")
	}
	response, err := s.sns.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok { // whose own text has the URL, with its token
		return fmt.Errorf("%w: %w", ErrNotConfirmed, failed.Err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%w: it answered %s", ErrNotConfirmed, response.Status)
	}
	s.log.Info("confirmed an SNS subscription", "topic", oneLine(envelope.TopicArn))
	return nil
}
