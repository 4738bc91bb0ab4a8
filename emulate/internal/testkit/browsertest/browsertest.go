// Package browsertest drives pages in headless Chromium, as a reader would. It
// fails a test whose page writes anything to the console.
package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// Hostile is a name that runs a script if a page takes it for markup.
const Hostile = "<img src=x onerror=alert(1)>"

// patience only ends a test that has failed, so it is long.
const patience = 4 * time.Minute

// Browser has one tab. Its methods fail the test, and take CSS selectors.
type Browser struct {
	t       *testing.T
	ctx     context.Context
	console chan chromedp.ConsoleMessage
}

// Start starts Chromium. Without one on PATH it skips the test, but fails it in CI.
func Start(t *testing.T) *Browser {
	t.Helper()
	if testing.Short() {
		t.Skip("a browser is slow to start")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(find(t)), chromedp.WindowSize(1280, 1600),
		// The pages are our own, and a container has no sandbox to offer. No name resolves, so a page
		// that needs the network fails.
		chromedp.NoSandbox, chromedp.DisableGPU, chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	b := &Browser{t, ctx, make(chan chromedp.ConsoleMessage)}
	b.Do(chromedp.Navigate("about:blank"))
	messages := chromedp.Console(ctx)
	go func() {
		defer close(b.console)
		for m, err := range messages {
			if err != nil {
				return
			}
			select {
			case b.console <- m:
			case <-ctx.Done():
			}
		}
	}()
	return b
}

func find(t *testing.T) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatal("CI must test the pages, and there is no chromium on PATH")
	}
	t.Skip("there is no chromium on PATH")
	return ""
}

// Do runs actions.
func (b *Browser) Do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](b *Browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func query(selector string) string {
	quoted, _ := json.Marshal(selector) // a string always can be
	return fmt.Sprintf("document.querySelector(%s)", quoted)
}

// Open goes to a page and waits until its script has drawn it.
func (b *Browser) Open(url string) {
	b.t.Helper()
	b.Do(chromedp.Navigate(url))
	b.Expect("body.ready")
}

// Click clicks an element with the mouse.
func (b *Browser) Click(selector string) {
	b.t.Helper()
	x, y := b.Point(selector, 0.5, 0.5)
	b.Do(chromedp.MouseClickXY(x, y))
}

// Type replaces what a field holds, key by key. "\r" is the Enter key.
func (b *Browser) Type(selector, keys string) {
	b.t.Helper()
	Eval[bool](b, fmt.Sprintf("%[1]s.focus(), %[1]s.select(), true", query(selector)))
	b.Do(chromedp.KeyEvent(keys))
}

// Choose picks an option of a select element.
func (b *Browser) Choose(selector, option string) {
	b.t.Helper()
	Eval[bool](b, fmt.Sprintf(`Object.assign(%s, {value: %q}).dispatchEvent(new Event("change"))`, query(selector), option))
}

// Point returns the place in the window that is at some shares of an element's
// width and height.
func (b *Browser) Point(selector string, across, down float64) (x, y float64) {
	b.t.Helper()
	box := Eval[struct{ X, Y, Width, Height float64 }](b,
		fmt.Sprintf(`%[1]s.scrollIntoView({block: "nearest"}), %[1]s.getBoundingClientRect().toJSON()`, query(selector)))
	return box.X + across*box.Width, box.Y + down*box.Height
}

// Expect waits until an element is shown and has all the texts, however they are
// spaced. It must not have those that begin with "not ".
func (b *Browser) Expect(selector string, texts ...string) {
	b.t.Helper()
	shown := fmt.Sprintf("(e => e && e.checkVisibility() ? [e.innerText] : [])(%s)", query(selector))
	for deadline := time.Now().Add(patience / 2); ; time.Sleep(20 * time.Millisecond) {
		got := Eval[[]string](b, shown)
		text, holds := strings.Join(strings.Fields(strings.Join(got, "")), " "), len(got) > 0
		for _, want := range texts {
			want, absent := strings.CutPrefix(want, "not ")
			holds = holds && strings.Contains(text, want) != absent
		}
		b.CheckConsole()
		if holds {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("%s shows %q, want %q", selector, got, texts)
		}
	}
}

// CheckConsole fails if the page has logged anything, or has taken Hostile for markup.
func (b *Browser) CheckConsole() {
	b.t.Helper()
	// Messages keep their order, so all have come once this one has.
	const mark = "that is all"
	if Eval[int](b, fmt.Sprintf("console.debug(%q), document.images.length", mark)) > 0 {
		b.t.Fatal("a name has become an image")
	}
	if m := <-b.console; m.Text != mark {
		b.t.Fatalf("the console has: %v", m)
	}
}
