// Package client is a user's side of a standing grid: it submits jobs with their
// files, follows them, and brings their results home. It knows nothing of the
// command line.
package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gridstage/gridstage/emulate/internal/base/badinput"
	"github.com/gridstage/gridstage/emulate/internal/grid/api"
	"github.com/gridstage/gridstage/emulate/internal/grid/token"
)

// Variable names the grid when no flag does.
const Variable = "GRIDSTAGE_GRID"

const (
	// dialPatience covers a grid that is just starting, and callPatience one that
	// is restarted.
	dialPatience = 3 * time.Second
	callPatience = time.Minute
	// selectionSize keeps a list of ids within a message.
	selectionSize = 100_000
)

// Client is safe for concurrent use.
type Client struct {
	// Conn takes the calls of package api that need no help.
	Conn *api.Conn
}

// Dial connects to a grid, which is a folder, a token or @FILE, or "" for the
// one in the environment.
func Dial(ctx context.Context, grid string) (*Client, error) {
	t, err := findToken(ctx, grid)
	if err != nil {
		return nil, err
	}
	if t.Role != token.Owner && t.Role != token.User {
		return nil, badinput.Errorf("--grid", 0, "this is %s token; gridstage token prints a user's", t.Role.Whose())
	}
	conn, err := api.Dial(ctx, t, dialPatience)
	if errors.Is(err, api.ErrUnreachable) {
		return nil, fmt.Errorf("%w; is gridstage up running?", err)
	} else if err != nil {
		return nil, err
	}
	conn.Patience = callPatience
	return &Client{conn}, nil
}

func findToken(ctx context.Context, grid string) (token.Token, error) {
	if grid == "" {
		grid = os.Getenv(Variable)
	}
	switch {
	case grid == "":
		return token.Token{}, badinput.Errorf("--grid", 0, "name a grid by its folder or a token, here or in $%s", Variable)
	case token.Is(grid):
		return token.Parse(grid)
	}
	path := filepath.Join(grid, token.OwnerFile)
	deadline := time.Now().Add(dialPatience)
	for {
		_, err := os.Stat(path)
		if err == nil {
			return token.Parse("@" + path)
		}
		if !errors.Is(err, fs.ErrNotExist) || time.Now().After(deadline) {
			// It may be a token that has lost its beginning.
			if len(filepath.Base(grid)) > 100 {
				return token.Parse(grid)
			}
			if errors.Is(err, fs.ErrPermission) {
				return token.Token{}, badinput.Errorf(grid, 0, "only the grid's owner can use its folder; ask them for a token")
			}
			return token.Token{}, badinput.Errorf(grid, 0, "this is not a grid's folder; gridstage up --dir makes one, and a token's file is given as @FILE")
		}
		if err := api.Sleep(ctx, 50*time.Millisecond); err != nil {
			return token.Token{}, err
		}
	}
}

// Close ends the connection.
func (c *Client) Close() { c.Conn.Close() }

// RequireLevel fails if the grid would ignore what is about to be asked of it.
func (c *Client) RequireLevel(ctx context.Context, level int, what string) error {
	grid, err := api.Describe.Call(ctx, c.Conn, &api.None{})
	if err == nil && grid.Level < level {
		return fmt.Errorf("the grid's release is older, and would ignore %s; upgrade gridstage up", what)
	}
	return err
}

// Get returns the records of jobs.
func (c *Client) Get(ctx context.Context, ids ...api.ID) (jobs []api.Job, err error) {
	for len(jobs) < len(ids) {
		rest := ids[len(jobs):]
		page, err := api.Get.Call(ctx, c.Conn, &api.Selection{Jobs: rest[:min(len(rest), selectionSize)]})
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, page.Jobs...)
	}
	return jobs, nil
}

// List yields all jobs by id, or only the open ones, without their files.
func (c *Client) List(ctx context.Context, open bool) iter.Seq2[*api.Job, error] {
	return func(yield func(*api.Job, error) bool) {
		listing := api.Listing{Open: open}
		for {
			page, err := api.List.Call(ctx, c.Conn, &listing)
			if err != nil {
				yield(nil, err)
				return
			}
			if len(page.Jobs) == 0 {
				return
			}
			for i := range page.Jobs {
				listing.After = page.Jobs[i].ID
				if !yield(&page.Jobs[i], nil) {
					return
				}
			}
		}
	}
}

// callPatiently makes a call for however long the grid is away.
func callPatiently[Q, A any](ctx context.Context, c *Client, method api.Method[Q, A], request *Q) (*A, error) {
	for {
		if answer, err := method.Call(ctx, c.Conn, request); !errors.Is(err, api.ErrUnreachable) {
			return answer, err
		}
	}
}

// Wait returns the records of jobs once they have all ended. It outlasts
// restarts of the grid.
func (c *Client) Wait(ctx context.Context, ids []api.ID) ([]api.Job, error) {
	for some := range slices.Chunk(ids, selectionSize) {
		left := &api.Selection{Jobs: some}
		for len(left.Jobs) > 0 {
			var err error
			if left, err = callPatiently(ctx, c, api.Await, left); err != nil {
				return nil, err
			}
		}
	}
	return c.Get(ctx, ids...)
}

// Cancel ends jobs. Those that run take a moment to stop. The last go first, so that
// none of them starts in the place of one that has been cancelled.
func (c *Client) Cancel(ctx context.Context, ids []api.ID) (err error) {
	for len(ids) > 0 && err == nil {
		split := max(0, len(ids)-selectionSize)
		_, err = api.Cancel.Call(ctx, c.Conn, &api.Selection{Jobs: ids[split:]})
		ids = ids[:split]
	}
	return err
}

// Tail passes on the grid's recent events, and then each new one.
func (c *Client) Tail(ctx context.Context, each func(*api.Events) error) error {
	cursor := new(api.Cursor)
	for {
		events, err := callPatiently(ctx, c, api.Tail, cursor)
		if err == nil {
			err = each(events)
		}
		if err != nil {
			return err
		}
		cursor = &events.Cursor
	}
}

// Down stops the grid, and returns when it has gone.
func (c *Client) Down(ctx context.Context) error {
	link := c.Conn.Link()
	if _, err := api.Down.Call(ctx, c.Conn, &api.None{}); err != nil {
		return err
	}
	select {
	case <-link.Done():
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
