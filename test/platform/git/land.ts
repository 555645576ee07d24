import { planLanding } from '../../../src/platform/git/land.ts';

export const findLandingError = async (clone, commit) => (await planLanding(clone, commit)).errorMessage;

export async function landCommit(clone, commit, options = {}) {
  const { errorMessage, prepare } = await planLanding(clone, commit, options);
  if (errorMessage) throw new Error(errorMessage);
  await (await prepare?.())?.();
}
