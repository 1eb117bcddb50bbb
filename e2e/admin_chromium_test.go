package e2e

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"mailq/internal/testenv"
)

// A tab is a page in headless Chromium. Its selectors are CSS or XPath, and wait for their element.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// startChromium returns the context of a browser, in which each newTab opens.
func startChromium(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Program(t, "chromium")),
		chromedp.UserDataDir(t.TempDir()), chromedp.WindowSize(1280, 900), chromedp.WSURLReadTimeout(testenv.Patience),
		chromedp.Flag("disable-back-forward-cache", true), // so that Back loads the page again, as it often must
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	for _, quiet := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "no-first-run", "disable-quic"} {
		options = append(options, chromedp.Flag(quiet, true))
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	browser, _ := chromedp.NewContext(allocator)
	t.Cleanup(func() { _ = chromedp.Cancel(browser) })
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return browser
}

// newTab is signed out: a cookie is a host's, whatever the port, and so would hold on the next test's mailq.
func newTab(t *testing.T, browser context.Context) tab {
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	t.Cleanup(closeTab)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatal(err)
	}
	return tab{t, ctx}
}

// step is the context for one thing that the browser does.
func (b tab) step() context.Context {
	ctx, cancel := context.WithTimeout(b.ctx, testenv.Patience)
	b.t.Cleanup(cancel)
	return ctx
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.step(), steps...); err != nil {
		b.t.Fatal(err)
	}
}

// follow runs a step that leads to another page, and waits until that has loaded.
func (b tab) follow(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.step(), step); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) open(url string) { b.t.Helper(); b.do(chromedp.Navigate(url)) }

// click is a click of its own. A test is quick enough for the page to take two for a double click.
func (b tab) click(element string) {
	b.t.Helper()
	b.eval(`sessionStorage.removeItem("posted")`)
	b.follow(chromedp.Click(element))
}

func (b tab) submit(field, text string) { b.t.Helper(); b.follow(chromedp.SendKeys(field, text+"\r")) }

func (b tab) eval(script string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.step(), chromedp.Evaluate[string]("String("+script+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func (b tab) text() string { b.t.Helper(); return b.eval("document.body.innerText") }

func (b tab) sees(texts ...string) {
	b.t.Helper()
	shown := b.text()
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			b.t.Fatalf("%s does not show %q:\n%s", b.eval("location"), text, shown)
		}
	}
}

// comesToSee waits without reloading.
func (b tab) comesToSee(text string) {
	b.t.Helper()
	testenv.Eventually(b.t, "the page to show "+text, func() bool { return strings.Contains(b.text(), text) })
}

// until waits for a condition in JavaScript, also while one page replaces another.
func (b tab) until(condition string) {
	b.t.Helper()
	testenv.Eventually(b.t, condition, func() bool {
		holds, err := chromedp.Run(b.step(), chromedp.Evaluate[bool](condition))
		return err == nil && holds
	})
}
