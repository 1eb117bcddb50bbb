package store

import (
	"slices"
)

// A termNeed is met by a message that has all the terms of any one of its alternatives.
type termNeed [][]term

// termNeeds are what the search index can check of a filter.
func (f Filter) termNeeds() (needs []termNeed) {
	for _, match := range f.matches() {
		var need termNeed
		for _, clue := range match {
			need = append(need, clue.terms)
		}
		needs = append(needs, need)
	}
	var terms []term
	add := func(wanted bool, t term) {
		if wanted {
			terms = append(terms, t)
		}
	}
	if f.App != nil {
		add(true, hashed(ownerField, findable(*f.App)))
	}
	add(f.Owner != "", hashed(ownerField, storable(f.Owner)))
	add(f.Bulk != 0, bulkTerm(f.Bulk))
	add(f.Reason != "", hashed(reasonField, findable(string(f.Reason))))
	add(f.Cause != "", hashed(causeField, findable(f.Cause)))
	add(slices.Contains([]Status{Queued, Scheduled, Pending, Delayed}, f.Status), unsentTerm)
	add(f.Status.Final() && !f.isByLastEvent(), hashed(statusField, string(f.Status)))
	add(f.isByLastEvent(), hashed(lastEventField, string(f.Status)))
	add(f.Lane != "", hashed(laneField, storable(string(f.Lane))))
	return append(needs, termNeed{terms})
}

// needsSearchIndex is false where a table's own index does as well: for ids, or for times with either a bulk job or a
// status other than Sent.
func (f Filter) needsSearchIndex() bool {
	if f.IDs != nil {
		return false
	}
	return len(f.matches()) > 0 || f.Owner != "" || f.App != nil || f.Reason != "" || f.Cause != "" || !f.OutcomeSince.IsZero() ||
		f.Status == Sent || f.isByLastEvent() || f.Bulk != 0 && f.Status != ""
}

// isByLastEvent reports whether a filter tells apart what feedback has made of a result.
func (f Filter) isByLastEvent() bool {
	return f.Status != f.Status.stored() || f.Exactly && (f.Status == Sent || f.Status == Failed)
}
