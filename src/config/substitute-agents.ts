import type { AgentSpec, Config } from '../engine/spec.ts';
import type { Settings } from './config.ts';

type SubstitutionSettings = Pick<Settings, 'config' | 'substituteAgents'>;

/** The CLIs whose installation decides `useInstalledAgents`. */
export function listCandidateAgents({ config, substituteAgents }: SubstitutionSettings): AgentSpec['agent'][] {
  const specs = Object.entries(substituteAgents).flatMap(([role, substitutes]) =>
    substitutes ? [...(config.roles[role]?.slice(0, 1) ?? []), ...substitutes] : [],
  );
  return [...new Set(specs.map(({ agent }) => agent))];
}

/** In each role whose agent the user did not choose, the first installed substitute replaces a missing CLI. */
export function useInstalledAgents(
  { config, substituteAgents }: SubstitutionSettings,
  installed: Partial<Record<AgentSpec['agent'], boolean>>,
): { config: Config; notes: string[] } {
  const roles = { ...config.roles };
  const rolesByCause = new Map<string, string[]>();
  for (const [role, [primary, ...fallbacks]] of Object.entries(config.roles)) {
    const substitute = substituteAgents[role]?.find(({ agent }) => installed[agent]);
    if (!primary || installed[primary.agent] || !substitute) continue;
    roles[role] = [substitute, ...fallbacks];
    const cause = `${primary.agent} is not installed, so ${substitute.agent} stands in`;
    rolesByCause.set(cause, [...(rolesByCause.get(cause) ?? []), role]);
  }
  const notes = [...rolesByCause].map(([cause, names]) => `${cause} as ${names.join(', ')}.`);
  return { config: { ...config, roles }, notes };
}
