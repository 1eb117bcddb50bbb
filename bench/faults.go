//go:build linux

package main

import (
	"math/rand/v2"
	"sync/atomic"
)

// A step is a point in an SMTP session at which a reply is due.
type step int

const (
	atGreeting step = iota // and EHLO
	atMail
	atRcpt
	atData
	atDot
)

// hangUp stands for closing the connection in place of a reply.
const hangUp = ""

// A refusal is how a relay turns all of an account's mail away.
type refusal struct {
	at    step
	reply string
}

// accountRefusals come at every step. mailq has no phrase for the last four, and must judge them by what else gets through.
var accountRefusals = []refusal{
	{atMail, "550 5.4.5 Daily user sending quota exceeded"},
	{atRcpt, "554 5.7.1 Relay access denied"},
	{atDot, "554 Message rejected: Sending paused for this account"},
	{atRcpt, "550 5.7.0 This account is under review"},
	{atDot, "554 5.0.0 Transaction failed"},
	{atMail, "550 Your subscription has lapsed"},
	{atData, "451 4.7.0 Please contact your account manager"},
}

var passingFaults = []string{
	"450 4.2.0 Mailbox busy, try again later",
	"451 4.3.0 Temporary local problem",
	"452 4.3.1 Insufficient system storage",
	"421 4.3.2 Service shutting down",
	"454 4.7.0 Throttling failure: Maximum sending rate exceeded",
	hangUp,
}

// faults makes the sink misbehave, but never in a way that entitles a sender to give up on a message.
type faults struct {
	oneIn   atomic.Int64 // the odds of a passing fault at each step; 0 for none
	outage  atomic.Bool
	refusal atomic.Pointer[refusal]
}

// draw returns what to say in place of the usual reply, if a fault strikes.
func (f *faults) draw(at step) (reply string, struck bool) {
	switch refusal := f.refusal.Load(); {
	case f.outage.Load():
		return hangUp, true
	case refusal != nil && refusal.at == at:
		return refusal.reply, true
	case chance(f.oneIn.Load()):
		return passingFaults[rand.IntN(len(passingFaults))], true
	default:
		return "", false
	}
}

// cutsData reports whether to hang up on a message that is still on its way.
func (f *faults) cutsData() bool { return chance(4 * f.oneIn.Load()) }

func chance(oneIn int64) bool { return oneIn > 0 && rand.Int64N(oneIn) == 0 }
