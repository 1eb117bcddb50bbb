package e2e

import (
	"github.com/chromedp/chromedp"
)

func choosingInBrowser(b tab) {
	m, _ := withSecondTries(b.t)
	ids := []string{m.mailTo("failed", "gone1"), m.mailTo("failed", "gone2"), m.mailTo("failed", "full")}
	b.signIn(m, "/admin/failed")

	b.do(chromedp.Focus("[name=id]"), chromedp.KeyEvent(" \t\t"))
	b.expect("Retry selected is two tabs from a ticked box", `document.activeElement.textContent === "Retry selected"`)
	b.do(chromedp.Focus("[name=id]"))
	b.follow(chromedp.KeyEvent("\r"))
	b.expect("Enter on a tick box opens its row", `location.pathname === "/admin/mail/`+ids[2]+`"`)
	m.expectAttempts(1, ids...)

	b.open(m.url + "/admin/failed")
	b.do(chromedp.KeyEvent("jxjx"))
	b.click("[data-row]")
	ids = append(ids, m.mailTo("failed", "gone3"))
	b.back()
	b.expect("Back ticks no other rows", `[...document.querySelectorAll("[name=id]:checked")].every((box) => ["`+ids[1]+`", "`+ids[2]+`"].includes(box.value))`)

	// The answer to the first click comes before the second, which then lands on the next row.
	m.admin("POST /queue/pause", "")
	b.open(m.url + "/admin/failed")
	b.click("[name=only]") // so that a notice stands above the list both times
	x, y := b.middleOf("[name=only]")
	b.eval("sessionStorage.clear()")
	b.follow(chromedp.MouseClickXY(x, y))
	b.eval(`addEventListener("submit", () => (window.submitted = true))`)
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	b.expect("the second half of a double click does nothing", `!window.submitted && document.querySelectorAll("[name=id]").length === 2`)

	b.click(`//button[.="Delete all…"]`)
	b.click(`//a[.="Keep"]`)
	b.back()
	b.sees("Delete 2 failed messages?")

	b.do(chromedp.EmulateViewport(360, 640, chromedp.EmulateMobile, chromedp.EmulateTouch))
	b.open(m.url + "/admin/failed")
	b.click(`//a[.="The address does not exist"]`)
	b.expect("a phone shows the first result at once", `document.querySelector("[data-row]").getBoundingClientRect().bottom < 640`)
	b.expect("the page and the navigation fit", `document.documentElement.scrollWidth <= 360 && document.getElementById("nav").offsetHeight < 60`)
	b.expect("a tick box is large enough for a finger", `document.querySelector("[name=id]").closest("label").offsetHeight >= 44`)
	b.follow(chromedp.MouseClickXY(b.middleOf("td.why")))
	b.sees("Timeline")
}
