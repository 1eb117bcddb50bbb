//go:build linux

package main

import (
	"context"
	"fmt"
	"strings"
)

// firstApp is in the key and the sender's domain of a prebuilt request, where any other app's name can be written over it.
const firstApp = "app-0000"

func appName(app int) string { return fmt.Sprintf("app-%04d", app) }

func apiKeys(apps int) string {
	keys := make([]string, apps)
	for app := range keys {
		keys[app] = appName(app) + ":" + keyPrefix + appName(app)
	}
	return strings.Join(keys, ",")
}

// appOf gives each request to the next app in turn, so that the apps' mail is mixed in the database.
func (t *trial) appOf(serial int) int { return serial / t.payload.serialsPerRequest() % t.apps }

type domain struct {
	ID, Status string
	Records    []struct{ Record, Name, Value string }
}

// giveDomains gives each app the domain that it sends from. A domain signs only once it is verified.
func (t *trial) giveDomains(ctx context.Context) error {
	for app := range t.apps {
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
