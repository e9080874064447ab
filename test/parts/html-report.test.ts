import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect } from "chai";
import { chromium, type Browser, type Frame, type Page } from "playwright-core";
import { diagnosisHtml, resultHtml } from "../../lib/report/html.js";
import { printable } from "../../lib/report/printable.js";
import * as sample from "../unit/report/samples.js";

function findChromium(): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
  return process.env.CHROMIUM || paths.find((path) => existsSync(path));
}

describe("the HTML report in Chromium", () => {
  let browser: Browser | undefined;
  let folder: string | undefined;
  let page: Page;
  let requests: string[];

  before(async function () {
    const executablePath = findChromium();
    if (!executablePath) {
      const message = "Chromium is not on PATH; install it, or set CHROMIUM to its path";
      if (process.env.CI) throw new Error(message);
      console.log(`    skipped: ${message}`);
      this.skip();
    }
    folder = await mkdtemp(join(tmpdir(), "html-report-"));
    browser = await chromium.launch({
      executablePath,
      // Chromium's sandbox refuses to start as root.
      chromiumSandbox: process.getuid?.() !== 0,
      args: ["--disable-gpu", "--disable-quic"],
    });
    page = await browser.newPage({ viewport: { width: 1200, height: 900 } });
    page.on("request", (request) => requests.push(request.url()));
  });

  after(async () => {
    await browser?.close();
    if (folder) await rm(folder, { recursive: true });
  });

  async function open(html: string): Promise<void> {
    const file = join(folder!, "report.html");
    await writeFile(file, html);
    requests = [];
    await page.goto(pathToFileURL(file).href);
  }

  const textsOf = (selector: string): Promise<string[]> => page.locator(selector).allTextContents();
  const lanesOf = (group: string): Promise<string[]> => textsOf(`[aria-label="${group}"] .label`);

  async function boxesOf(selector: string): Promise<DOMRect[]> {
    return page.locator(selector).evaluateAll((all) => all.map((each) => each.getBoundingClientRect().toJSON()));
  }

  it("opens with the verdict and cause, and fetches nothing", async () => {
    await open(resultHtml(sample.resultOf([sample.failedRun()])));
    expect(await textsOf("h1")).to.deep.equal(["FAIL stale-cache"]);
    expect(await page.innerText("header")).to.include("a cache that the restore left behind");
    expect(await textsOf("section > h3")).to.deep.equal([
      "Timeline",
      "Checks: 1 failed, 1 unknown, 1 passed",
      "Findings",
      "Stale watches: 2",
      "Afterwards",
    ]);
    expect(await page.innerText(".finding")).to.include(`${sample.LOG}:412`);
    expect(requests).to.have.length(1);
  });

  it("has a lane for each step, master, approver, Machine and CSR, and for the API", async () => {
    await open(resultHtml(sample.resultOf([sample.failedRun()])));
    const groups = ["Steps", "Masters", "API", "Approver", "Machines", "CSRs"];
    const lanes = await Promise.all(groups.map(lanesOf));
    expect(lanes.map(({ length }) => length)).to.deep.equal([14, 5, 1, 2, 2, 2]);
  });

  it("draws the rewind under the restore step, and the watches and missed objects in the gap after it", async () => {
    await open(resultHtml(sample.resultOf([sample.failedRun()])));
    const [gap] = await boxesOf(".plot .gap");
    const [arrow] = await boxesOf(".restore line:not(.silent)");
    const [restore] = await boxesOf('.lane:has([title="restore the survivor"]) .bar');
    const [watches, missed] = [await boxesOf(".plot .watch"), await boxesOf(".plot .missed")];
    expect(arrow!.x).to.be.within(restore!.left, restore!.right);
    expect([watches.length, missed.length]).to.deep.equal([2, 2]);
    for (const mark of [...watches, ...missed]) {
      expect(mark.y + mark.height / 2).to.be.within(gap!.top, gap!.bottom);
      expect(mark.x).to.be.above(arrow!.x);
    }
    expect(missed[0]!.top).to.be.above(watches[0]!.bottom);
  });

  for (const colorScheme of ["light", "dark"] as const) {
    it(`has text of readable contrast in ${colorScheme}`, async () => {
      await page.emulateMedia({ colorScheme });
      await open(resultHtml(sample.resultOf([sample.failedRun(), sample.passedRun()])));
      const luminanceOf = async (selector: string, property: string): Promise<number> => {
        const element = page.locator(selector).first();
        const color = await element.evaluate((each, name) => getComputedStyle(each).getPropertyValue(name), property);
        const [r, g, b] = color.match(/\d+/g)!.map((part) => ((Number(part) / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r! + 0.7152 * g! + 0.0722 * b! + 0.05;
      };
      const contrast = (a: number, b: number): number => Math.max(a / b, b / a);
      const background = await luminanceOf("body", "background-color");
      expect(background > 0.5).to.equal(colorScheme === "light");
      for (const text of ["h1", "dt", ".badge.pass", ".badge.fail", ".badge.unknown"]) {
        expect(contrast(await luminanceOf(text, "color"), background), text).to.be.above(4.5);
      }
      const caption = await luminanceOf(".group .track text", "fill");
      for (const bar of [".bar.step", ".bar.Info", ".bar.Warning", ".bar.Error"]) {
        expect(contrast(await luminanceOf(bar, "fill"), caption), bar).to.be.above(4.5);
      }
    });
  }

  it("stays short with 2,000 Machines, 40 stale watches and 90 minutes, and hides nothing that matters", async () => {
    const html = resultHtml(sample.resultOf([sample.largeRun()]));
    await open(html);
    expect(html.length).to.be.below(1_000_000);
    expect((await boxesOf("main"))[0]!.height).to.be.below(4000);
    expect(await lanesOf("Machines")).to.include.members(["master-3", "master-4", "1990 more, overlaid"]);
    expect(await textsOf(".stale-watches summary")).to.include.members(["and 32 more", "and 1997 more"]);
    const [whole, closeUp] = await boxesOf(".plot .gap");
    expect(closeUp!.height).to.be.above(whole!.height * 5);

    await page.click("text=List the other 1990");
    expect(await page.isVisible('td:text-is("prod-x7k2p-worker-us-east-1a-1000")')).to.equal(true);
  });

  it("opens only the runs that did not pass when there are many", async () => {
    await open(
      resultHtml(sample.resultOf([1, 2, 3, 4, 5].map((n) => (n === 4 ? sample.failedRun() : sample.passedRun())))),
    );
    expect(await textsOf(".run[open] > summary .badge")).to.deep.equal(["FAIL"]);
  });

  it("says at the top what a pass is worth", async () => {
    await open(resultHtml(sample.resultOf([sample.unexposedRun()])));
    expect(await textsOf("h1")).to.deep.equal(["PASS could not have shown a stale watch"]);
  });

  it("keeps the lines of a script's error", async () => {
    await open(resultHtml(sample.resultOf([sample.brokenRun()])));
    expect(await page.innerText("header")).to.match(/^NO VERDICT.*\n {2}stopping etcd\n {2}Error: {3}snapshot/s);
  });

  it("does not scroll sideways on a narrow screen", async () => {
    await open(resultHtml(sample.resultOf([sample.failedRun()])));
    await page.setViewportSize({ width: 420, height: 900 });
    const width = await page.evaluate(() => document.documentElement.scrollWidth);
    await page.setViewportSize({ width: 1200, height: 900 });
    expect(width).to.be.at.most(420);
  });

  it("shows a diagnosis from the time of its trouble, however old the cluster", async () => {
    const run = sample.largeRun();
    const timeline = { intervals: run.timeline.intervals, revisions: [] };
    await open(diagnosisHtml({ diagnosis: sample.diagnosisOf(run), source: "must-gather.tar.gz", timeline }));
    expect(await page.innerText("header")).to.match(/^FAIL stale-cache.*must-gather\.tar\.gz/s);
    const [pending] = await boxesOf('[aria-label="CSRs"] .bar');
    expect(pending!.width).to.be.above(100);
  });

  it("shows hostile names as text", async () => {
    const text = `</title></text></svg></pre><img src=x>${sample.HOSTILE}`;
    await open(resultHtml(sample.resultSaying(text)));
    expect(await page.locator("script, img").count()).to.equal(0);
    expect(await page.textContent(".finding .item pre")).to.equal(printable(text));
    expect(await page.getAttribute('[aria-label="Masters"] .label', "title")).to.equal(
      printable(text).replaceAll('"', "\\x22").replaceAll("&", "\\x26"),
    );
    expect(requests).to.have.length(1);
  });

  describe("in Spyglass", () => {
    /**
     * Prow's HTML lens takes the file's last title, decoded, as the markup of its heading. It puts the file into a
     * frame that may run scripts, by an attribute in which it escapes quotes and not ampersands.
     */
    async function openInLens(html: string): Promise<Frame> {
      const lastTitle = [...html.matchAll(/<title>(.*?)<\/title>/gs)].at(-1)![1]!;
      await open("");
      const heading = await page.evaluate((text) => {
        return new DOMParser().parseFromString(`<title>${text}</title>`, "text/html").title;
      }, lastTitle);
      const content = `<div id="wrapper">${html}</div>`.replaceAll('"', "&quot;");
      await open(`<meta charset="utf-8"><h6>${heading}</h6>
        <iframe srcdoc="${content}" sandbox="allow-scripts allow-same-origin" width="100%"></iframe>`);
      return page.frames()[1]!;
    }

    const contentOf = (frame: Frame): Promise<object> =>
      frame.locator("main").evaluate((main) => ({
        text: main.textContent,
        elements: [...main.querySelectorAll("*")].map((one) =>
          [one.tagName, ...[...one.attributes].map(({ name, value }) => `${name}=${value}`)].join(" "),
        ),
      }));

    const LIVE = '<img src="data:," onerror="top.ran = true">';
    for (const [what, text] of Object.entries({
      "a tag": LIVE,
      "the end of an attribute": `">${LIVE}`,
      "the end of a title": `</title></svg>${LIVE}`,
      "an entity": `&lt;b&gt; &amp;lt; &quot; &#60; &copy <!-- ${sample.HOSTILE}`,
    })) {
      it(`shows ${what} in a cluster's text as it does when opened directly`, async () => {
        // With a summary and no finding, the text is in the verdict's line too.
        for (const result of [sample.resultSaying(text), sample.resultOf([sample.passedRun({ summary: text })])]) {
          await open(resultHtml(result));
          const direct = await contentOf(page.mainFrame());
          const frame = await openInLens(resultHtml(result));
          expect(await page.evaluate(() => "ran" in window), "a script ran").to.equal(false);
          expect(await page.locator("h6 *").count()).to.equal(0);
          expect(await contentOf(frame)).to.deep.equal(direct);
        }
      });
    }

    it("has the verdict as its heading", async () => {
      await openInLens(resultHtml(sample.resultOf([sample.failedRun()])));
      expect(await textsOf("h6")).to.deep.equal(["FAIL stale-cache - quorum-drill"]);
    });
  });
});
