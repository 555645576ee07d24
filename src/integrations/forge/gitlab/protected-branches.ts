import type { Gitlab } from '@gitbeaker/rest';
import * as z from 'zod';
import { ignoreForbiddenOrNotFound, ignoreNotFound } from '../errors.ts';
import type { BranchAction } from '../forge.ts';
import { PAGE_SIZE, parseResponse } from '../transport.ts';
import { Member } from './schemas.ts';

export const DEVELOPER_ACCESS_LEVEL = 30;
const MAINTAINER_ACCESS_LEVEL = 40;
/** As an access level of a rule, 0 means no one. */
const NO_ACCESS = 0;

const optionalIdSchema = z.number().nullish();

/** A grant to one user, group, deploy key or custom role also has an `access_level`, which must be ignored. */
const Grant = z.object({
  access_level: z.number().nullish(),
  user_id: optionalIdSchema,
  group_id: optionalIdSchema,
  deploy_key_id: optionalIdSchema,
  member_role_id: optionalIdSchema,
});

const Rule = z.object({
  name: z.string(),
  merge_access_levels: Grant.array().default([]),
  push_access_levels: Grant.array().default([]),
});

const Branch = z.object({
  protected: z.boolean().optional(),
  developers_can_merge: z.boolean().optional(),
  developers_can_push: z.boolean().optional(),
});

/** Whether the project's branch protection lets a member with `accessLevel` perform `action` on `branch`. */
export async function isBranchActionAllowed(
  api: Gitlab,
  projectId: string,
  { userId, accessLevel }: { userId: number; accessLevel: number },
  { action, branch }: BranchAction,
): Promise<boolean> {
  if (accessLevel < DEVELOPER_ACCESS_LEVEL) return false;
  const allRules = await parseResponse(
    Rule.array(),
    api.ProtectedBranches.all(projectId, { perPage: PAGE_SIZE }),
  ).catch(ignoreForbiddenOrNotFound);
  const rules = allRules?.filter(({ name }) => matchesWildcard(name, branch)) ?? [];
  if (rules.length === 0) {
    // The token may not see the rule: older releases list rules only for Maintainers, and omit those of a group.
    const summary = await parseResponse(Branch, api.Branches.show(projectId, branch)).catch(ignoreNotFound);
    return (
      !summary?.protected || summary[`developers_can_${action}`] === true || accessLevel >= MAINTAINER_ACCESS_LEVEL
    );
  }

  // Where several rules match, the most permissive applies.
  for (const grant of rules.flatMap((rule) => rule[`${action}_access_levels`])) {
    if (grant.user_id) {
      if (grant.user_id === userId) return true;
    } else if (grant.group_id) {
      const member = await parseResponse(Member, api.GroupMembers.show(grant.group_id, userId)).catch(
        ignoreForbiddenOrNotFound,
      );
      if (member && member.access_level >= DEVELOPER_ACCESS_LEVEL) return true;
    } else if (!grant.deploy_key_id && !grant.member_role_id) {
      const requiredLevel = grant.access_level ?? NO_ACCESS;
      if (requiredLevel !== NO_ACCESS && accessLevel >= requiredLevel) return true;
    }
  }
  return false;
}

/** In a rule's name, `*` matches any characters, slashes included, and nothing else is special. */
function matchesWildcard(pattern: string, branch: string): boolean {
  const parts = pattern.split('*').map((part) => part.replace(/\W/g, '\\$&'));
  return new RegExp(`^${parts.join('.*')}$`).test(branch);
}
