import * as z from 'zod';
import { ignoreForbiddenOrNotFound, ignoreNotFound } from '../errors.ts';
import type { BranchAction, Forge } from '../forge.ts';
import { encodeRef, type Requester } from './requester.ts';
import { User } from './schemas.ts';

/** `permission` reports the role `maintain` as `write`, and `triage` as `read`. */
const Permission = z.object({ permission: z.string(), role_name: z.string() });
const Rule = z.object({ type: z.string(), ruleset_id: z.number().optional() });
const Ruleset = z.object({ current_user_can_bypass: z.string().optional() });
const Branch = z.object({ protection: z.object({ enabled: z.boolean().optional() }) });
const Protection = z.object({
  required_pull_request_reviews: z.object({}).optional(),
  restrictions: z
    .object({ users: z.object({ id: z.number() }).array(), teams: z.object({ id: z.number() }).array() })
    .optional(),
});
const Membership = z.object({ state: z.string() });
const ViewerRule = z.object({
  repository: z.object({
    ref: z.object({ refUpdateRule: z.object({ viewerCanPush: z.boolean() }).nullable() }).nullable(),
  }),
});
const VIEWER_RULE_QUERY = `query($owner: String!, $name: String!, $ref: String!) {
  repository(owner: $owner, name: $name) { ref(qualifiedName: $ref) { refUpdateRule { viewerCanPush } } }
}`;

/** The types of the rules that forbid an action to anyone who may not bypass them. */
const BLOCKING_RULE_TYPES = { merge: ['update'], push: ['update', 'creation', 'pull_request'] };

interface Member {
  id: number;
  username: string;
  role: string;
  canWrite: boolean;
  isCurrentUser: boolean;
}

export function createPermissionsApi(
  api: Requester,
  getCurrentUser: Forge['getCurrentUser'],
  getProject: () => Promise<{ isPrivate: boolean }>,
): Pick<Forge, 'getPermission' | 'isAllowed'> {
  async function findMember(id: number): Promise<Member | undefined> {
    const currentUser = await getCurrentUser();
    const isCurrentUser = id === currentUser.id;
    // An app is no collaborator, and no request reports its permissions.
    if (isCurrentUser && !currentUser.isPerson) return { ...currentUser, role: 'write', canWrite: true, isCurrentUser };
    const user = isCurrentUser ? currentUser : await api.get(User, `/user/${id}`).catch(ignoreNotFound);
    if (!user) return undefined;
    // Without write access, the token may not read permissions, its own included.
    const access = await api
      .get(Permission, `collaborators/${encodeURIComponent(user.username)}/permission`)
      .catch(isCurrentUser ? ignoreForbiddenOrNotFound : ignoreNotFound);
    if (!access || access.permission === 'none') return undefined;
    const canWrite = ['write', 'admin'].includes(access.permission);
    return { ...user, role: access.role_name, canWrite, isCurrentUser };
  }

  async function isAllowedByRulesets(member: Member, { action, branch }: BranchAction, exists: boolean) {
    const rules = (await api.list(Rule, `rules/branches/${encodeRef(branch)}`).catch(ignoreForbiddenOrNotFound)) ?? [];
    const blockingRules = rules.filter(
      ({ type }) => BLOCKING_RULE_TYPES[action].includes(type) && exists !== (type === 'creation'),
    );
    // Who else may bypass a ruleset is visible only to those who may edit it.
    if (!member.isCurrentUser) return blockingRules.length === 0 || member.role === 'admin';
    for (const { ruleset_id: id } of blockingRules) {
      const { current_user_can_bypass: bypass = 'never' } = await api.get(Ruleset, `rulesets/${id}`);
      if (bypass === 'never' || (bypass === 'pull_requests_only' && action === 'push')) return false;
    }
    return true;
  }

  async function isAllowedByProtection(member: Member, { action, branch }: BranchAction): Promise<boolean> {
    if (member.role === 'admin') return true;
    if (member.isCurrentUser) {
      const { repository } = await api.graphql(ViewerRule, VIEWER_RULE_QUERY, { ref: `refs/heads/${branch}` });
      return repository.ref?.refUpdateRule?.viewerCanPush ?? true;
    }
    // Only an administrator's token can read the rule.
    const protection = await api
      .get(Protection, `branches/${encodeRef(branch)}/protection`)
      .catch(ignoreForbiddenOrNotFound);
    if (!protection) return member.role === 'maintain';
    const { restrictions, required_pull_request_reviews: requiresPullRequest } = protection;
    if (action === 'push' && requiresPullRequest) return false;
    if (!restrictions || member.role === 'maintain' || restrictions.users.some(({ id }) => id === member.id))
      return true;
    for (const { id } of restrictions.teams) {
      const path = `/teams/${id}/memberships/${encodeURIComponent(member.username)}`;
      if ((await api.get(Membership, path).catch(ignoreForbiddenOrNotFound))?.state === 'active') return true;
    }
    return false;
  }

  return {
    async getPermission(userId) {
      const member = await findMember(userId);
      if (member?.canWrite) return 'write';
      // Every account has the role `read` in a public repository.
      return member && (member.role !== 'read' || (await getProject()).isPrivate) ? 'read' : 'none';
    },

    async isAllowed(userId, action) {
      const member = await findMember(userId);
      if (!member?.canWrite) return false;
      const branch = await api.get(Branch, `branches/${encodeRef(action.branch)}`).catch(ignoreNotFound);
      if (!(await isAllowedByRulesets(member, action, branch !== undefined))) return false;
      return !branch?.protection.enabled || isAllowedByProtection(member, action);
    },
  };
}
