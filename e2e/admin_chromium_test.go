package e2e

import (
	"context"
	"fmt"
	"os"
	"strconv"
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
		chromedp.Flag("disable-back-forward-cache", true),                                                                  // so that Back loads the page again, as it often must
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true), // it reaches nothing else
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	// These spare it a quarter of its work: graphics that no page needs, and new processes and frames for each page.
	options = append(options, chromedp.Flag("disable-gpu", true), chromedp.Flag("disable-software-rasterizer", true),
		chromedp.Flag("disable-features", "Translate,RenderDocument,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup"))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	browser, _ := chromedp.NewContext(allocator)
	t.Cleanup(func() { _ = chromedp.Cancel(browser) })
	must(t, chromedp.Do(browser))
	return browser
}

// newTab is signed out: a cookie is a host's, whatever the port, and so would hold on the next test's mailq.
func newTab(t *testing.T, browser context.Context) tab {
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithNewBrowserContext())
	t.Cleanup(closeTab)
	must(t, chromedp.Do(ctx))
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
	must(b.t, chromedp.Do(b.step(), steps...))
}

// follow runs a step that leads to another page, and waits until that has loaded.
func (b tab) follow(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.step(), step); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) open(url string) { b.t.Helper(); b.do(chromedp.Navigate(url)) }

// click leads to another page. It makes the page forget the last click, or two quick ones would count as a double click.
func (b tab) click(element string) {
	b.t.Helper()
	b.eval(`sessionStorage.removeItem("posted")`)
	b.follow(chromedp.MouseClickXY(b.middleOf(element)))
}

func (b tab) submit(field, text string) { b.t.Helper(); b.follow(chromedp.SendKeys(field, text+"\r")) }

func (b tab) eval(script string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.step(), chromedp.Evaluate[string]("String("+script+")"))
	must(b.t, err)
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

func (b tab) signIn(m *mailq, path string) {
	b.open(m.url + "/admin/sign-in")
	b.submit("[name=key]", adminKey)
	b.open(m.url + path)
}

func (b tab) back() {
	b.t.Helper()
	from := b.eval("location")
	b.eval("history.back()")
	b.until(`location.href !== ` + strconv.Quote(from) + ` && performance.getEntriesByType("navigation")[0].loadEventEnd > 0`)
}

// expect takes a condition in JavaScript.
func (b tab) expect(what, condition string) {
	b.t.Helper()
	if b.eval(condition) != "true" {
		b.t.Errorf("at %s, it is not so that %s", b.eval("location"), what)
	}
}

// middleOf waits for an element, and scrolls to it. A click aimed at that place still lands if the page swaps the
// element for a fresh one meanwhile, as live pages do.
func (b tab) middleOf(element string) (x, y float64) {
	b.t.Helper()
	find := fmt.Sprintf(`document.querySelector(%q)`, element)
	if strings.HasPrefix(element, "/") {
		find = fmt.Sprintf(`document.evaluate(%q, document).iterateNext()`, element)
	}
	b.until(find + `?.checkVisibility() === true`)
	_, err := fmt.Sscan(b.eval(`(element => {
		element.scrollIntoViewIfNeeded();
		const box = element.getClientRects()[0];
		return [box.x + box.width / 2, box.y + box.height / 2].join(" ");
	})(`+find+`)`), &x, &y)
	must(b.t, err)
	return x, y
}

// fill replaces a field's text, as pasting does.
func (b tab) fill(name, text string) {
	b.t.Helper()
	b.eval(fmt.Sprintf(`(field => { field.focus(); field.select(); document.execCommand("insertText", false, %q) })(document.getElementsByName(%q)[0])`, text, name))
}

func (b tab) untilItSays(text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.readyState === "complete" && !document.querySelector("[inert]") && document.body.innerText.includes(%q)`, text))
}
