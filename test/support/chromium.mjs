import which from 'which';

/** The system's browser, because Playwright's own build would be another large download. */
export const CHROMIUM_PATH = [
  'chromium',
  'google-chrome',
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
]
  .map((name) => which.sync(name, { nothrow: true }))
  .find(Boolean);

export async function launchChromium() {
  if (!CHROMIUM_PATH) throw new Error('Chromium or Google Chrome must be installed.');
  return (await import('playwright-core')).chromium.launch({ executablePath: CHROMIUM_PATH });
}
