//go:build linux

package main

import (
	"context"
	"fmt"
)

type domain struct {
	ID, Status string
	Records    []struct{ Record, Name, Value string }
}

// giveDomains gives each app the domain that it sends from. A domain signs only once it is verified.
func (t *trial) giveDomains(ctx context.Context) error {
	for app := range max(t.apps, 1) {
		name := appName(app) + domainSuffix
		made, err := decode[domain](t.api.postAs(ctx, appName(app), "/domains", `{"name":"`+name+`"}`))
		if err != nil {
			return err
		}
		if !t.dkim {
			continue
		}
		for _, record := range made.Records {
			t.dns.Publish(record.Name, record.Value)
		}
		checked, err := decode[domain](t.api.post(ctx, "/domains/"+made.ID+"/verify", ""))
		if err != nil {
			return err
		}
		if checked.Status != "verified" {
			return fmt.Errorf("%s is %s, not verified", name, checked.Status)
		}
	}
	return nil
}
