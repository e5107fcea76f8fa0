package report

import (
	"encoding/json"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"fgo/fuzz/internal/status/statustest"
	"fgo/internal/testkit"
	"fgo/internal/textfile"
)

// inspector shows the pages in frames and writes down what the browser made of each.
const inspector = `<!DOCTYPE html><meta charset="utf-8">
<iframe src="plain.html" width="1200" height="800" style="color-scheme: light"></iframe>
<iframe src="hostile.html" width="360" height="640" style="color-scheme: dark"></iframe>
<pre id="seen"></pre>
<script>
onload = () => seen.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {
  const page = frame.contentDocument, view = frame.contentWindow;
  const all = selector => [...page.querySelectorAll(selector)];
  const background = e => view.getComputedStyle(e).backgroundColor;
  return {
    verdict: page.querySelector("h1").innerText,
    verdictTop: page.querySelector("h1").getBoundingClientRect().top,
    text: page.body.textContent,
    elements: all("*").map(e => e.tagName).join(" "),
    loads: all("script, [src], link:not([href^='data:'])").length + view.performance.getEntriesByType("resource").length,
    deadLinks: all("a").filter(a => !page.getElementById(a.getAttribute("href").slice(1))).length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    stop: page.querySelector(".route .stop").innerText,
    curves: all(".curve").filter(c => c.getBoundingClientRect().width > 100).length,
    shades: new Set(all(".line").map(background)).size,
    background: background(page.body),
  };
}));
</script>`

type seenPage struct {
	Verdict, Text, Elements, Stop, Background  string
	VerdictTop                                 float64
	Loads, DeadLinks, Overflow, Curves, Shades int
}

func browse(t *testing.T) (plain, hostile seenPage) {
	dir := t.TempDir()
	for name, taint := range map[string]string{"plain.html": "", "hostile.html": statustest.Hostile} {
		page := render(t, load(t, statustest.Result(taint), insight(taint)).HTML)
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(page), 0o600))
	}
	must(t, os.WriteFile(filepath.Join(dir, "inspector.html"), []byte(inspector), 0o600))
	// Chromium's sandbox does not start as root or in most containers. No name resolves, so it stays off the network.
	browser := exec.Command(testkit.Need(t, "chromium"), "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
		"--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files",
		"--user-data-dir="+filepath.Join(dir, "profile"), "--dump-dom", "file://"+filepath.Join(dir, "inspector.html"))
	var complaints strings.Builder
	browser.Stderr = &complaints
	dom, err := browser.Output()
	found := regexp.MustCompile(`(?s)<pre id="seen">(.+?)</pre>`).FindSubmatch(dom)
	if err != nil || found == nil {
		t.Fatalf("chromium: %v\n%s\n%s", err, &complaints, dom)
	}
	var pages [2]seenPage
	must(t, json.Unmarshal([]byte(html.UnescapeString(string(found[1]))), &pages))
	return pages[0], pages[1]
}

func TestPageInChromium(t *testing.T) {
	plain, hostile := browse(t)
	for _, page := range []seenPage{plain, hostile} {
		contains(t, page.Stop, "body", ":20", "runs stop here")
		page.Text, page.Elements = "", ""
		if !strings.EqualFold(page.Verdict, "crashed") || page.VerdictTop > 200 ||
			page.Loads+page.DeadLinks+page.Overflow > 0 || page.Curves != len(figures) || page.Shades != shades+1 {
			t.Errorf("the browser shows %+v", page)
		}
	}
	contains(t, plain.Text, "/src/prog -v /src/out/bugs/b1/input", "Hottest edges by time", "1.20x predicted", "a value == 7")
	if plain.Background == hostile.Background {
		t.Errorf("light and dark both have the background %s", plain.Background)
	}

	if hostile.Elements != plain.Elements {
		t.Errorf("text from the program changed the page's elements:\n%s\n%s", plain.Elements, hostile.Elements)
	}
	contains(t, hostile.Text, "code();"+textfile.Printable(statustest.Hostile))
	if i := strings.IndexFunc(hostile.Text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); i >= 0 {
		t.Errorf("a control character got through: %.80q", hostile.Text[i:])
	}
}
