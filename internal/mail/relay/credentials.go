package relay

import "context"

// Credential is what signs in to the relay's account just now: its password, or else an OAuth token.
func (r *Relay) Credential(ctx context.Context) (secret string, isToken bool, err error) {
	if r.OAuth == nil {
		return r.password(), false, nil
	}
	secret, err = r.OAuth.accessToken(ctx, r.log)
	return secret, true, err
}
