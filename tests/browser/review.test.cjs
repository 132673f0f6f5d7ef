// A reviewer at a real service, whose store has 300 runs. tests/python/test_service_dashboard.py runs this.
/* global getSelection */
const assert = require("node:assert/strict");
const { after, before, test } = require("node:test");
const { chromium } = require("playwright-core");

const { CHROMIUM, PATCH, SITE, TOKEN } = process.env;

let browser, page;
const faults = [];
before(async () => {
  browser = await chromium.launch({ executablePath: CHROMIUM });
  page = await browser.newPage();
  page.on("pageerror", (error) => faults.push(error.message));
  await page.goto(`${SITE}/#token=${TOKEN}`);
});
after(() => browser.close());

const opened = () => page.locator(".run[open]");
const visit = async (address) => {
  await page.goto(`${SITE}/#${address}`);
  await page.reload();
};

test("every run that waits is found, with its reason", async () => {
  await page.getByRole("link", { name: "3 runs waiting for a decision" }).click();
  await page.getByText("3 found").waitFor();
  assert.match(await page.locator(".run").last().innerText(), /Waiting\s+test-rewritten: Task 1\./);
  await page.getByLabel("Outcome", { exact: true }).selectOption("NEEDS_REVIEW");
  await page.locator(".run", { hasText: /Merged\s*Task 0\./ }).waitFor();
});

test("any run has an address, which outlasts a reload and going back", async () => {
  await visit("run=run40");
  assert.match(await opened().innerText(), /Task 40\.[^]*Failing\s+test_0, [^]*test_9/);
  await page.locator(".run > summary").first().click();
  assert.match(page.url(), /#run=run299$/);
  await page.goBack();
  await page.reload();
  assert.match(await opened().innerText(), /Task 40\./);
});

test("a pattern leads to its runs, and the list to the oldest", async () => {
  await visit("all");
  await page.getByRole("link", { name: "assert N == N" }).click();
  await page.getByText('30 found with "assert N == N"').waitFor();
  await page.getByRole("link", { name: "Show all" }).click();
  while (await page.locator("#more").isVisible()) await page.locator("#more").click({ timeout: 1000 }).catch(() => {});
  assert.equal(await page.locator(".run").count(), 300);
});

test("a job leads to its verdict, and its coming disturbs no reader", async () => {
  await visit("run=run280");
  await opened().locator("pre").first().selectText();
  const { y } = await opened().boundingBox();
  const headers = { Authorization: `Bearer ${TOKEN}` };
  const { id } = await (await fetch(`${SITE}/v1/jobs`, { method: "POST", headers, body: JSON.stringify({ repo: "shop", patch: PATCH }) })).json();
  await page.locator(".run", { hasText: "shop/stock.py" }).waitFor();
  assert.equal(await page.evaluate(() => getSelection().toString()), "Task 280.");
  assert.ok(Math.abs((await opened().boundingBox()).y - y) < 2);
  await page.getByRole("link", { name: id }).click();
  await opened().getByText("test_the_last_item_can_be_taken").first().waitFor();
  assert.deepEqual(faults, []);
});
