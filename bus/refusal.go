package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
)

// ErrRefused is in every error by which a server turns a client down for good,
// so that trying again is of no use.
var ErrRefused = errors.New("refused")

// refusal gives the server's words and the cure, or nil if err may pass by itself.
func (e Endpoint) refusal(err error) error {
	// The library's errors differ with when the server says these words.
	says := func(words string) bool { return strings.Contains(strings.ToLower(err.Error()), words) }
	var cure string
	switch {
	case says(nats.PERMISSIONS_ERR):
		cure = "let its user publish to gridstage.> and subscribe to gridstage.> and _INBOX.>, " +
			"and for a standing grid also publish to gridstage-ledger.>, $JS.> and $O.>"
	case says(nats.MAX_SUBSCRIPTIONS_ERR):
		cure = "raise that limit, or give a smaller --processes: the clock takes two subscriptions for each process"
	case says(nats.MAX_CONNECTIONS_ERR), says(nats.MAX_ACCOUNT_CONNECTIONS_ERR):
		cure = "raise that limit, or give a smaller --processes: each process takes a connection"
	case says(nats.ACCOUNT_AUTHENTICATION_EXPIRED_ERR):
		cure = "have the account renewed"
	case says(nats.AUTHORIZATION_ERR), says("authentication expired"), says("authentication revoked"):
		cure = cmp.Or(e.expiry(), "give credentials that it accepts")
	default:
		return nil
	}
	return fmt.Errorf("the bus at %s has %w us: %w; %s", e, ErrRefused, err, cure)
}

// expiry says so if the credentials have expired, since a server only calls them wrong.
func (e Endpoint) expiry() string {
	text, _ := jwt.ParseDecoratedJWT([]byte(e.Renewed().Creds)) // no text does not decode either
	claims, err := jwt.DecodeUserClaims(text)
	if err != nil || claims.Expires == 0 || claims.Expires > time.Now().Unix() {
		return ""
	}
	return fmt.Sprintf("the credentials expired at %s, so renew them: the file of --bus-creds is read at each connection",
		time.Unix(claims.Expires, 0).UTC().Format(time.RFC3339))
}

// noteError takes what a server says out of turn, which is the only way that it
// tells of permissions and of the limit on subscriptions. Anything else is a lost
// message, which is sent again, or leads to a reconnection.
func (c *Conn) noteError(_ *nats.Conn, _ *nats.Subscription, err error) {
	if errors.Is(err, nats.ErrPermissionViolation) || errors.Is(err, nats.ErrMaxSubscriptionsExceeded) {
		c.refuse(c.endpoint.refusal(err))
	}
}

// noteClosed learns why the client library has given up reconnecting.
func (c *Conn) noteClosed(conn *nats.Conn) {
	if err := conn.LastError(); err != nil && !c.closing.Load() {
		c.refuse(cmp.Or(c.endpoint.refusal(err), fmt.Errorf("the bus at %s has %w us: %w", c.endpoint, ErrRefused, err)))
	}
}

// explain replaces the error of a closed connection with the refusal that closed it.
func (c *Conn) explain(err error) error {
	if !errors.Is(err, nats.ErrConnectionClosed) {
		return err
	}
	c.noteClosed(c.nats) // the library may not have called it yet
	return cmp.Or(context.Cause(c.accepted), err)
}

// Watch returns a context that also ends when the server refuses this connection
// something. Its cause is then an ErrRefused.
func (c *Conn) Watch(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.accepted, func() { cancel(context.Cause(c.accepted)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
