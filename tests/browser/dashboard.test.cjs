// tests/python/test_dashboard.py makes the pages, and runs this.
/* global Chart, document */
const assert = require("node:assert/strict");
const { after, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const { CHROMIUM, MARKUP, PAGES } = process.env;

let browser;
before(async () => (browser = await chromium.launch({ executablePath: CHROMIUM })));
after(() => browser.close());

// No page may log an error, or ask for anything but itself.
function onPage(title, file, check, options = {}) {
  test(title, async () => {
    const url = pathToFileURL(`${PAGES}/${file}`).href;
    const page = await browser.newPage({ offline: true, ...options });
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("request", (request) => request.url() !== url && faults.push(request.url()));
    await page.goto(url);
    await check(page);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

const opened = (page) => page.locator(".run[open] .run-body");

onPage("the charts are drawn from the report's figures", "all.html", async (page) => {
  assert.deepEqual((await page.locator(".tile .value").allTextContents()).slice(0, 3), ["96.7%", "50.0%", "1.47"]);
  const charts = await page.evaluate(() =>
    Object.values(Chart.instances).map(({ canvas, ctx, data }) => ({
      name: canvas.ariaLabel.split(".")[0],
      first: data.datasets[0].data,
      ink: ctx.getImageData(0, 0, canvas.width, canvas.height).data.filter(Boolean).length,
    })),
  );
  const drawn = Object.fromEntries(charts.filter(({ ink }) => ink > 5000).map(({ name, first }) => [name, first]));
  assert.deepEqual(Object.keys(drawn).sort(), ["Cost", "Funnel", "Latency", "Outcomes", "Success"]);
  assert.deepEqual(drawn.Funnel, [44, 44, 44, 44, 29, 29]);
  assert.deepEqual(drawn.Success, [10 / 11, 1, 1]);

  await page.getByRole("button", { name: "Newest runs" }).click();
  await page.getByRole("button", { name: "Label", exact: true }).click();
  assert.match(await page.getByRole("group", { name: "Groups" }).innerText(), /nightly\s+29\s/);
  assert.equal(await page.evaluate(() => Object.keys(Chart.instances).length), 5);
});

onPage("a failure pattern leads to its runs, with each attempt's diff and feedback", "all.html", async (page) => {
  await page.getByRole("link", { name: "assert N == N" }).click();
  await page.getByText("14 found").waitFor();
  await page.locator(".run > summary").first().click();
  assert.match(await opened(page).innerText(), /Task 27\.[^]*Attempt 1[^]*Expected two\.[^]*Attempt 2/);
  assert.deepEqual(await opened(page).locator(".added").allTextContents(), ["+new\n", "+new\n"]);

  await page.getByRole("link", { name: "Show all" }).click();
  await page.locator(".run").nth(19).waitFor();
  assert.equal(await page.locator(".run").count(), 20);
  await page.getByRole("button", { name: "Show more" }).click();
  assert.equal(await page.locator(".run").count(), 30);
  await page.getByRole("searchbox").fill("EXPECTED small");
  assert.equal(await page.locator(".run").count(), 14);
});

onPage("markup stays text, and fits a phone", "all.html", async (page) => {
  await page.getByLabel("Outcome", { exact: true }).selectOption("REJECTED");
  await page.locator(".run > summary").click();
  assert.equal(await opened(page).locator("pre").last().textContent(), MARKUP);
  for (const name of ["Repo", "Intent", "Label", "Model"]) {
    await page.getByRole("button", { name, exact: true }).click();
    assert.ok((await page.getByRole("group", { name: "Groups" }).textContent()).includes(MARKUP));
  }
  assert.equal(await page.locator("img, b").count(), 0);
  assert.equal(await page.locator("script").count(), 3);
  assert.equal(await page.title(), "Patchvet report");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
}, { viewport: { width: 390, height: 800 }, colorScheme: "dark" });

onPage("one run is shown open", "one.html", async (page) => {
  assert.match(await opened(page).innerText(), /Task 1\./);
});

onPage("an empty store says so", "empty.html", async (page) => {
  assert.match(await page.locator("main").innerText(), /No runs/);
});
