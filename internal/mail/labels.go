package mail

import "strings"

// Labels are what an app has put on a message to know it by, beyond its Summary.
type Labels struct {
	// Headers are the caller's own. Of a submitted message, they are those that start with X-.
	Headers  []Header
	Template string
}

// LabelsOf reads what Marshal wrote, without its shared content. A payload that cannot be read has none.
func LabelsOf(payload []byte) Labels {
	m, err := unmarshal(payload)
	if err != nil {
		return Labels{}
	}
	labels := Labels{m.headers, m.template}
	submitted, _ := splitHeader(m.rawHeader)
	for _, field := range submitted {
		if strings.HasPrefix(strings.ToLower(field.name), "x-") {
			labels.Headers = append(labels.Headers, field.decoded())
		}
	}
	return labels
}
